"""The search of `master`: determinized, truncated rollouts of the network's best actions.

It is one step of policy improvement by rollouts (Tesauro and Galperin, 1996, "On-line Policy
Improvement using Monte-Carlo Search"), with no tree. The network plays every seat, each from what
that seat knows, and its value stands in for the rest of the game.
"""

from typing import NamedTuple

import numpy as np

from war_env.agents.master.features import ACTION, CARDS, LEGAL_SIZE, NUM_OPTIONS
from war_env.agents.master.network import OUTPUTS_SIZE, SCORE, VALUE, forward, sample_option
from war_env.agents.search.rollouts import (
    PLAYED,
    SAMPLE,
    begin_rollout,
    determinize_row,
    search_rows,
)
from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.drivers.play import WAITING, play_on
from war_env.engine.rng import decision_key, fold_in, fraction
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.payoffs import cards_of, payoff
from war_env.engine.rules.phases import apply
from war_env.engine.rules.seats import at_most_one, has
from war_env.engine.rules.secrets import ALL_SECRETS
from war_env.engine.state import PLAY, Array, Record
from war_env.game.state_batch import StateBatch
from war_env.ruleset import Rules

# At each battle a rollout is discounted by this much, and is paid as much of its share of the
# cards as a reward. That favours quick wins, and gives a signal in games that never end.
_DISCOUNT_RATE = 0.003
_NO_LIMIT = 1 << 20  # battles


class SearchConfig(NamedTuple):
    """The settings of a search."""

    rollouts: int  # for each candidate action
    max_candidates: int
    margin: float  # an action whose score is further than this below the best is no candidate
    exploration: float  # the range of the uniform noise on the scores that pick the candidates
    max_wait: int  # the most battles to play until it is known what the action's cards meet
    value_battles: int  # the battles after those, over which the network's values are averaged
    own_temperature: float  # of the searching seat's moves in a rollout
    rival_temperature: float


_CONFIG_RECORD = np.dtype(list(SearchConfig.__annotations__.items()))  # for compiled code


class SearchResult(NamedTuple):
    """What a search found, with a row for each game and a column for each action."""

    scores: Array  # the network's scores, or minus infinity for an illegal action
    returns: Array  # the mean returns of the rollouts, or NaN for an action that was no candidate


def policy_temperature(rules: Rules) -> float:
    """The temperature at which `expert` and `master` sample their actions.

    It is high enough to keep a secret order unpredictable, and otherwise just to leave a cycle.
    """
    return 0.006 if rules.secret_order else 0.0005


def playing_config(rules: Rules, rollouts: int) -> SearchConfig:
    """The search that `master` plays with. Rollouts are longer where less is left to chance."""
    if rules.prisoners:
        max_wait, value_battles, margin = 6, 8, 0.1
    elif rules.secret_order:
        max_wait, value_battles, margin = 30, 4, 0.015
    else:
        max_wait, value_battles, margin = 24, 32 if rules.players == 2 else 16, 0.04
    return SearchConfig(
        rollouts=rollouts,
        max_candidates=3,
        margin=margin,
        exploration=0,
        max_wait=max_wait,
        value_battles=value_battles,
        own_temperature=policy_temperature(rules),
        rival_temperature=max(policy_temperature(rules), 0.004),
    )


def run_search(
    states: StateBatch, rows: Array, weights: Array, config: SearchConfig, batch_size: int
) -> SearchResult:
    """Search the decision of each of `rows`, `batch_size` of them in one compiled call."""
    shape = (len(rows), states.rules.top_rank + 1)
    found = SearchResult(np.full(shape, -np.inf), np.full(shape, np.nan))
    settings = (np.array([config], _CONFIG_RECORD), weights)
    search_rows(_search, states, rows, batch_size, settings, found)
    return found


@kernel
def _search(
    rule_sets: Array,
    roots: Array,
    root_cards: Array,
    rows: Array,
    games: Array,
    cards: Array,
    configs: Array,
    weights: Array,
    scores: Array,
    returns: Array,
) -> None:
    """Fill in a `SearchResult`. A lone candidate needs no rollouts, and its return is its value."""
    rules, config = rule_sets[0], configs[0]
    legal, outputs = stack_array(LEGAL_SIZE, np.int64), stack_array(OUTPUTS_SIZE, np.float64)
    for index in range(len(rows)):
        row, key = rows[index], decision_key(roots[rows[index]])
        forward(rules, roots[row], root_cards[row], weights, legal, outputs)
        candidates = _pick_candidates(config, legal[NUM_OPTIONS], outputs, key)
        for option in range(legal[NUM_OPTIONS]):
            action = legal[ACTION + option]
            scores[index, action] = outputs[SCORE + option]
            if has(candidates, option):
                returns[index, action] = outputs[VALUE + option] * at_most_one(candidates)
        for sample in range(0 if at_most_one(candidates) else config.rollouts):
            # The indices below CARDS have served the exploration.
            sample_key = fold_in(key, CARDS + sample)
            determinize_row(
                rules, roots, root_cards, row, games, cards, SAMPLE, sample_key, 0, ALL_SECRETS
            )
            _seat_the_network(rules, config, games[SAMPLE], cards[SAMPLE], weights)
            for option in range(legal[NUM_OPTIONS]):
                if has(candidates, option):
                    copy_game(rules, games, cards, SAMPLE, games, cards, PLAYED)
                    action = legal[ACTION + option]
                    result = _rollout(rules, config, games[PLAYED], cards[PLAYED], weights, action)
                    returns[index, action] += result / config.rollouts


@inline
def _pick_candidates(config: Record, num_options: int, outputs: Array, key: np.uint64) -> int:
    """The options with the best noisy scores, as a set with one bit for each."""
    noisy, candidates, top = stack_array(CARDS, np.float64), 0, -np.inf
    for option in range(num_options):
        noisy[option] = outputs[SCORE + option] + config.exploration * fraction(
            fold_in(key, option)
        )
        top = max(top, noisy[option])
    for _ in range(min(config.max_candidates, num_options)):
        best = -1
        for option in range(num_options):
            if not has(candidates, option) and (best < 0 or noisy[option] > noisy[best]):
                best = option
        candidates |= (noisy[best] >= top - config.margin) << best
    return candidates


@inner
def _seat_the_network(
    rules: Record, config: Record, game: Record, cards: Array, weights: Array
) -> None:
    """Hand every seat of a determinized game to the network."""
    legal, outputs = stack_array(LEGAL_SIZE, np.int64), stack_array(OUTPUTS_SIZE, np.float64)
    me = game.player
    for seat in range(rules.players):
        game.strategy[seat] = EXTERNAL
    begin_rollout(rules, game, me)
    while game.player != me:  # the earlier seats make their secret picks again
        forward(rules, game, cards, weights, legal, outputs)
        option = sample_option(legal, outputs, config.rival_temperature, decision_key(game))
        apply(rules, game, cards, legal[ACTION + option])


@inner
def _rollout(
    rules: Record, config: Record, game: Record, cards: Array, weights: Array, action: int
) -> float:
    """Take `action`, have the network play on, and estimate the return of the seat that took it.

    First it plays until the cards that the action's cards will meet are settled, or for `max_wait`
    battles. Then it plays `value_battles` more, and averages the n-step returns that bootstrap from
    the network's value at each of the seat's decisions in those.
    """
    legal, outputs = stack_array(LEGAL_SIZE, np.int64), stack_array(OUTPUTS_SIZE, np.float64)
    me, first_battle, battle = game.player, game.battles, game.battles
    places_needed = _places_played(rules, game) + rules.face_down + 1
    places_needed += 0 if game.phase == PLAY else game.size[me] + game.pot_left
    last_battle = not_yet_known = first_battle + _NO_LIMIT
    rewards, discount, total, count = 0.0, 1.0, 0.0, 0
    while step_to_decision(rules, game, cards, action):
        forward(rules, game, cards, weights, legal, outputs)
        temperature = config.own_temperature if game.player == me else config.rival_temperature
        option = sample_option(legal, outputs, temperature, decision_key(game))
        action = legal[ACTION + option]
        if game.battles > battle:
            new_discount = discount / (1 + _DISCOUNT_RATE * (game.battles - battle))
            rewards += (discount - new_discount) * _card_share(rules, game, me)
            discount, battle = new_discount, game.battles
            is_settled = _places_settled(rules, game) >= places_needed
            if is_settled or battle >= first_battle + config.max_wait:
                last_battle = min(last_battle, battle + config.value_battles)
        if game.player == me and last_battle < not_yet_known:
            value = min(max(outputs[VALUE + option], -1 / (rules.players - 1)), 1.0)
            total, count = total + rewards + discount * value, count + 1
            if battle >= last_battle:
                return total / count
    # The game has ended, so its payoff stands in for about as many values as were still to come.
    missing = 1 + max(min(last_battle - battle, config.value_battles), 0) // rules.players
    return (total + missing * (rewards + discount * payoff(rules, game, me))) / (count + missing)


@inner
def step_to_decision(rules: Record, game: Record, cards: Array, action: int) -> bool:
    """Take an action and play to the next decision. Returns False if the game ends first."""
    apply(rules, game, cards, action)
    return play_on(rules, game, cards, _NO_LIMIT) == WAITING


@inline
def _places_played(rules: Record, game: Record) -> int:
    """A count that grows by one at each place, that is, whenever the seats lay a card."""
    return int(game.battles + game.wars * (rules.face_down + 1))


@inline
def _places_settled(rules: Record, game: Record) -> int:
    """The place up to which every pile's order is known. A secret order is known once played."""
    shortest = rules.deck_size * (1 - rules.secret_order)
    for seat in range(rules.players):
        shortest = min(shortest, game.size[seat] if game.size[seat] else shortest)
    return _places_played(rules, game) + shortest


@inline
def _card_share(rules: Record, game: Record, seat: int) -> float:
    """A seat's share of the cards on the scale of the payoffs: 0 if fair, and 1 for all of them."""
    return float(rules.players * cards_of(game, seat) / rules.deck_size - 1) / (rules.players - 1)
