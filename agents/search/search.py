"""The agent `search`: determinized rollouts that the baselines play."""

import numpy as np

from war_env import migrations
from war_env.agents.search.rollouts import (
    PLAYED,
    SAMPLE,
    determinize_row,
    heuristic_value,
    replan_rest_of_pot,
    search_rows,
)
from war_env.engine.baselines.strategies import COUNTER, RANDOM, choose
from war_env.engine.compiler import inner, kernel, stack_array, widen
from war_env.engine.drivers.play import play_on
from war_env.engine.rng import decision_key, fold_in
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.payoffs import payoff
from war_env.engine.rules.phases import apply, write_mask
from war_env.engine.rules.piles import held
from war_env.engine.rules.secrets import ALL_SECRETS, NOTHING
from war_env.engine.state import ORDER, OVER, PLAY, Array, Record
from war_env.game.state_batch import StateBatch
from war_env.policy.agent import Valuer
from war_env.ruleset import MAX_ACTIONS, MAX_CARDS
from war_env.support import checks

# A rollout lasts until the cards at stake have been played, and for this many battles more.
_FURTHER_BATTLES = 24


@migrations.stored
class Search(Valuer):
    """Plays each legal action out in `rollouts` determinizations, and takes the best on average.

    `counter` makes the seat's later moves. The rivals are `counter` in half the rollouts, and else
    `random`. With `view="open"` it reads the hidden cards, and does not resample them.
    """

    name = "search"
    deterministic = False

    def __init__(self, rollouts: int = 8, view: str = "counting") -> None:
        self.rollouts = checks.whole_number("rollouts", rollouts, 1, 10_000)
        self.view = checks.one_of("view of search", view, ("counting", "open"))
        self.batch_limit = max(1, 512 // self.rollouts)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        values = np.empty((len(rows), states.rules.top_rank + 1))
        settings = (self.rollouts, NOTHING if self.view == "open" else ALL_SECRETS)
        search_rows(_value_actions, states, rows, self.batch_limit, settings, (values,))
        return values

    def _why_not_analysable(self) -> str:
        return "its choices rest on random rollouts, whose probabilities are unknown"


@kernel
def _value_actions(
    rule_sets: Array,
    roots: Array,
    root_cards: Array,
    rows: Array,
    games: Array,
    cards: Array,
    rollouts: int,
    hidden: int,
    values: Array,
) -> None:
    """Fill `values` with the mean return of each legal action, and the rest with minus infinity."""
    rules, mask = rule_sets[0], stack_array(MAX_ACTIONS, np.int8)
    sample, played = games[SAMPLE], games[PLAYED]
    # A rollout among counters that drew no random number would repeat itself, so it is kept.
    known_returns = stack_array(MAX_ACTIONS, np.float64)
    for index in range(len(rows)):
        row = rows[index]
        seat, key = roots[row].player, decision_key(roots[row])
        write_mask(rules, roots[row], root_cards[row], seat, mask)
        for action in range(rules.top_rank + 1):
            values[index, action] = 0 if mask[action] else -np.inf
            known_returns[action] = np.inf

        for number in range(rollouts):
            determinize_row(
                rules, roots, root_cards, row, games, cards, SAMPLE, key, number, hidden
            )
            unused_key = fold_in(key, 2 * number)  # the shuffle key before any draw
            # The rivals play as `counter` in every other rollout, and as `random` in the rest.
            all_counters = (number + widen(key)) & 1
            for other in range(rules.players):
                sample.choice[other], sample.memory[other] = 0, MAX_CARDS
                sample.strategy[other] = COUNTER if all_counters or other == seat else RANDOM
            for action in range(rules.top_rank + 1):
                if not mask[action]:
                    continue
                result = known_returns[action]
                if not (all_counters and result < np.inf):
                    copy_game(rules, games, cards, SAMPLE, games, cards, PLAYED)
                    result = _rollout(rules, played, cards[PLAYED], action)
                    if all_counters and played.shuffle_key == unused_key:
                        known_returns[action] = result
                values[index, action] += result / rollouts


@inner
def _rollout(rules: Record, game: Record, cards: Array, action: int) -> float:
    """Take `action`, have the baselines play on, and return what the deciding seat gets."""
    seat = game.player
    battles = held(rules, game, seat) + game.pot_left + _FURTHER_BATTLES
    if game.phase == PLAY:  # the picks before this one are secret, so their seats pick again
        for earlier in range(seat):
            game.player = earlier
            if game.prisoners[game.player]:
                game.choice[game.player] = choose(rules, game, cards, game.strategy[game.player])
        game.player = seat
    apply(rules, game, cards, action)
    if game.phase == ORDER:
        replan_rest_of_pot(rules, game, cards)
    play_on(rules, game, cards, battles)
    if game.phase == OVER:
        return payoff(rules, game, seat)
    return heuristic_value(rules, game, cards, seat)
