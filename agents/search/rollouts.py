"""The compiled half of `search`: what each action comes to, over shuffles of what is hidden."""

import numpy as np

from war_env.engine.baselines.strategies import COUNTER, RANDOM, choose
from war_env.engine.compiler import inline, inner, kernel, stack_array, widen
from war_env.engine.dice import decision_roll, nth
from war_env.engine.drivers.play import play_on
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.payoffs import payoff, write_standings
from war_env.engine.rules.phases import apply, write_mask
from war_env.engine.rules.piles import held
from war_env.engine.rules.pot import is_marked, mark
from war_env.engine.rules.secrets import imagine
from war_env.engine.state import CAPTURED, NOBODY, ORDER, OVER, PLAY, TAKEN, Array, Record
from war_env.ruleset import MAX_ACTIONS, MAX_CARDS, MAX_PLAYERS

# A rollout lasts until the cards at stake have been played, and for this many battles more.
_FURTHER_BATTLES = 24


@inline
def _take_action(rules: Record, game: Record, cards: Array, action: int) -> None:
    seat = game.player
    if game.phase == PLAY:
        # The choices before this one were wiped out, and are guessed anew.
        for earlier in range(seat):
            game.player = earlier
            if game.prisoners[game.player]:
                game.choice[game.player] = choose(rules, game, cards, game.strategy[game.player])
        game.player = seat
    apply(rules, game, cards, action)
    if game.phase == ORDER:
        # Strategies plan the pot as it was laid, less a prisoner: have them plan what is left.
        for index in range(game.pot_size):
            if is_marked(rules, cards, index, TAKEN):
                mark(rules, cards, index, CAPTURED)


@inner
def _play_out(rules: Record, game: Record, cards: Array, action: int) -> float:
    seat = game.player
    battles = held(rules, game, seat) + game.pot_left + _FURTHER_BATTLES
    _take_action(rules, game, cards, action)
    play_on(rules, game, cards, battles)
    if game.phase == OVER:
        return payoff(rules, game, seat)
    standings = stack_array(MAX_PLAYERS, np.float64)
    write_standings(rules, game, cards, True, standings)
    return float(standings[seat])


@kernel
def value_actions(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    rollouts: int,
    sees_all: bool,
    worlds: Array,
    world_cards: Array,
    trials: Array,
    trial_cards: Array,
    values: Array,
) -> None:
    """Fill `values` with each legal action's mean result. `worlds` and `trials` are scratch."""
    rules, mask = rule_sets[0], stack_array(MAX_ACTIONS, np.int8)
    certain = stack_array(MAX_ACTIONS, np.float64)  # results among counters that took no dice
    for index in range(len(rows)):
        game = games[rows[index]]
        seat = game.player
        write_mask(rules, game, cards[rows[index]], seat, mask)
        dice = decision_roll(game)
        for action in range(rules.top_rank + 1):
            values[index, action] = 0 if mask[action] else -np.inf
            certain[action] = np.inf

        for rollout in range(rollouts):
            copy_game(rules, games, cards, rows[index], worlds, world_cards, 0)
            world = worlds[0]
            world.shuffle_dice = unused_dice = nth(dice, 2 * rollout)
            world.strategy_dice = nth(dice, 2 * rollout + 1)
            if not sees_all:
                imagine(rules, world, world_cards[0], seat, world.shuffle_dice)
            world.learner = world.landmark_sign = NOBODY
            # The others are taken for counters in half the rollouts, else for random.
            all_count = (rollout + widen(dice)) & 1
            for other in range(rules.players):
                world.choice[other], world.memory[other] = 0, MAX_CARDS
                world.strategy[other] = COUNTER if all_count or other == seat else RANDOM
            # Every action meets the same world and dice, so luck cancels in their differences.
            for action in range(rules.top_rank + 1):
                if not mask[action]:
                    continue
                result = certain[action]
                if not (all_count and result < np.inf):
                    copy_game(rules, worlds, world_cards, 0, trials, trial_cards, 0)
                    result = _play_out(rules, trials[0], trial_cards[0], action)
                    if all_count and trials[0].shuffle_dice == unused_dice:
                        certain[action] = result
                values[index, action] += result / rollouts
