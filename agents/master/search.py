"""The search of `master`: the network's best actions, played on by the network in every seat."""

import numpy as np

from war_env.agents.master.actions import OPTION, OPTIONS, OPTIONS_SIZE
from war_env.agents.master.inputs import CARDS
from war_env.agents.master.network import JUDGEMENT_SIZE, PROSPECT, SCORE, draw, judge
from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.dice import decision_roll, fraction, nth
from war_env.engine.drivers.play import WAITING, play_on
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.payoffs import cards_of, payoff
from war_env.engine.rules.phases import apply, ask_for_openings
from war_env.engine.rules.seats import at_most_one, has
from war_env.engine.rules.secrets import imagine
from war_env.engine.state import CUT_SHORT, NOBODY, PLAY, Array, Record, numbers

EFFORT = np.dtype(
    [
        *numbers("rollouts"),
        *numbers("width"),  # how many actions are tried
        *numbers("reach"),  # the most battles to wait until the action's cards have their rivals
        *numbers("further"),  # battles after those, over which the prospects are averaged
        ("margin", np.float64),  # an action whose score is this far below the best is not tried
        ("curiosity", np.float64),  # noise on the scores that pick those actions
        ("own", np.float64),  # the temperature of the seat's later moves
        ("others", np.float64),  # and that of its rivals
    ],
    align=True,
)

# At each battle, this much of a prospect becomes the share of the cards. That hastens wins, and
# teaches from games that never end.
_IMPATIENCE = 0.003
_FOREVER = 1 << 20


@inner
def take_and_wait(rules: Record, game: Record, cards: Array, action: int) -> bool:
    """Play on to the next decision. False if there is none."""
    apply(rules, game, cards, action)
    return play_on(rules, game, cards, _FOREVER) == WAITING


@inline
def _places_played(rules: Record, game: Record) -> int:
    return int(game.battles + game.wars * (rules.face_down + 1))


@inline
def _places_settled(rules: Record, game: Record) -> int:
    """Up to here the searching seat knows all piles. In secret, it must see them played."""
    shortest = rules.deck_size * (1 - rules.secret_order)
    for seat in range(rules.players):
        shortest = min(shortest, game.size[seat] if game.size[seat] else shortest)
    return _places_played(rules, game) + shortest


@inline
def _standing(rules: Record, game: Record, seat: int) -> float:
    return float(rules.players * cards_of(game, seat) / rules.deck_size - 1) / (rules.players - 1)


@inner
def _play_out(
    rules: Record, effort: Record, game: Record, cards: Array, weights: Array, action: int
) -> float:
    options, out = stack_array(OPTIONS_SIZE, np.int64), stack_array(JUDGEMENT_SIZE, np.float64)
    me, start, since = game.player, game.battles, game.battles
    wanted = _places_played(rules, game) + rules.face_down + 1
    wanted += 0 if game.phase == PLAY else game.size[me] + game.pot_left
    stop, banked, share, total, count = _FOREVER + start, 0.0, 1.0, 0.0, 0
    while take_and_wait(rules, game, cards, action):
        judge(rules, game, cards, weights, options, out)
        temperature = effort.own if game.player == me else effort.others
        option = draw(out, options[OPTIONS], temperature, decision_roll(game))
        action = options[OPTION + option]
        if game.battles > since:
            kept = share / (1 + _IMPATIENCE * (game.battles - since))
            banked, share = banked + (share - kept) * _standing(rules, game, me), kept
            since = game.battles
            if _places_settled(rules, game) >= wanted or since >= start + effort.reach:
                stop = min(stop, since + effort.further)
        if game.player == me and stop < _FOREVER + start:
            prospect = min(max(out[PROSPECT + option], -1 / (rules.players - 1)), 1.0)
            total, count = total + banked + share * prospect, count + 1
            if since >= stop:
                return total / count
    # The end of the game stands for the prospects that it has cut off.
    rest = 1 + max(min(stop - since, effort.further), 0) // rules.players
    return (total + rest * (banked + share * payoff(rules, game, me))) / (count + rest)


@inner
def _imagine(
    rules: Record, effort: Record, game: Record, cards: Array, weights: Array, dice: np.uint64
) -> None:
    """Draw anew all that the deciding seat does not know."""
    options, out = stack_array(OPTIONS_SIZE, np.int64), stack_array(JUDGEMENT_SIZE, np.float64)
    me = game.player
    imagine(rules, game, cards, me, nth(dice, 0))
    game.strategy_dice, game.learner, game.landmark_sign = nth(dice, 1), me, NOBODY
    if rules.at_limit == CUT_SHORT:  # no view shows the count then, so it must change no value
        game.battles = 0
    for seat in range(rules.players):
        game.strategy[seat] = EXTERNAL
    if game.phase == PLAY:  # the picks before this one are secret, so their seats pick again
        ask_for_openings(rules, game, 0)
        while game.player != me:
            judge(rules, game, cards, weights, options, out)
            option = draw(out, options[OPTIONS], effort.others, decision_roll(game))
            apply(rules, game, cards, options[OPTION + option])


@inline
def _shortlist(effort: Record, count: int, judged: Array, dice: np.uint64) -> int:
    """A set of options, one bit each."""
    appeal, chosen, top = stack_array(CARDS, np.float64), 0, -np.inf
    for option in range(count):
        appeal[option] = judged[SCORE + option] + effort.curiosity * fraction(nth(dice, option))
        top = max(top, appeal[option])
    for _ in range(min(effort.width, count)):
        best = -1
        for option in range(count):
            if not has(chosen, option) and (best < 0 or appeal[option] > appeal[best]):
                best = option
        chosen |= (appeal[best] >= top - effort.margin) << best
    return chosen


@kernel
def search_rows(
    rule_sets: Array,
    efforts: Array,
    games: Array,
    cards: Array,
    rows: Array,
    weights: Array,
    worlds: Array,
    world_cards: Array,
    trials: Array,
    trial_cards: Array,
    scores: Array,
    results: Array,
) -> None:
    """Fill in each legal action's score, and the mean result of those that are tried.

    An action that has no close rival is not played out, and its result is its prospect.
    """
    rules, effort = rule_sets[0], efforts[0]
    options, judged = stack_array(OPTIONS_SIZE, np.int64), stack_array(JUDGEMENT_SIZE, np.float64)
    for index in range(len(rows)):
        row, dice = rows[index], decision_roll(games[rows[index]])
        judge(rules, games[row], cards[row], weights, options, judged)
        chosen = _shortlist(effort, options[OPTIONS], judged, dice)
        for option in range(options[OPTIONS]):
            action = options[OPTION + option]
            scores[index, action] = judged[SCORE + option]
            if has(chosen, option):
                results[index, action] = judged[PROSPECT + option] * at_most_one(chosen)
        for rollout in range(0 if at_most_one(chosen) else effort.rollouts):
            copy_game(rules, games, cards, row, worlds, world_cards, 0)
            _imagine(rules, effort, worlds[0], world_cards[0], weights, nth(dice, CARDS + rollout))
            # Every action meets the same world and dice, so luck cancels in their differences.
            for option in range(options[OPTIONS]):
                if has(chosen, option):
                    copy_game(rules, worlds, world_cards, 0, trials, trial_cards, 0)
                    action = options[OPTION + option]
                    result = _play_out(rules, effort, trials[0], trial_cards[0], weights, action)
                    results[index, action] += result / effort.rollouts
