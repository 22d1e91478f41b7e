"""An agent's strategy on the tree, found by asking it in games that the engine has played.

A seat's *stream* is all the cards that come to its pile, in order: those dealt, and then its pots.
Two streams fix a game, so the engine can play up to any information state.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from war_env.agents.solver.graph import ranges
from war_env.agents.solver.tree.sequences import Tree
from war_env.engine.compiler import inline, kernel, widen
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.dealing import deal
from war_env.engine.rules.phases import REAL_CHOICE, apply, only_action, step
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.state import ORDER, Array, Record
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent

Report = Callable[[int, int], None]  # how much is done, and of how much

_SEQUENCES_PER_BATCH = 1 << 14


class _Paths(NamedTuple):
    """The parts of a `Tree` that say which cards lead to a node."""

    position: Array
    parent: Array
    edge: Array
    drawn: Array
    ranks: Array
    stops: Array
    hands: Array


class _Streams(NamedTuple):
    ranks: Array  # by game and seat; each ends at the end of its row
    cursors: Array  # the next card to put under


@inline
def _prepend(cards: Array, stream: Array, start: int) -> int:
    for place in range(len(cards) - 1, -1, -1):
        if cards[place]:
            start -= 1
            stream[start] = cards[place]
    return start


@inline
def _arrange(pile: Array, stops: Array, hand: int, hands: int) -> None:
    """Turn the first of a pile's `hands` into the one with the number `hand`."""
    for place in range(len(pile)):
        size = stops[place] - place
        rank, first, copies = pile[place + hand * size // hands], place, 0
        for other in range(place, stops[place]):
            first += pile[other] < rank
            copies += pile[other] == rank
        for other in range(first, place, -1):
            pile[other] = pile[other - 1]
        pile[place] = rank
        hand, hands = hand - hands * (first - place) // size, hands * copies // size


@kernel
def _deal_streams(
    rules: Record,
    games: Array,
    cards: Array,
    paths: _Paths,
    seat: int,
    nodes: Array,
    hands: Array,
    streams: _Streams,
    given: Array,
) -> None:
    """Deal games that lead to these hands of `seat` at these nodes. `given` is scratch."""
    for row in range(len(nodes)):
        position, dealt = paths.position[nodes[row]], 0
        for owner in range(2):
            stream, node = streams.ranks[row, owner], nodes[row]
            start = _prepend(paths.ranks[position, owner], stream, len(stream))
            if owner == seat:
                stops = paths.stops[position, seat]
                _arrange(stream[start:], stops, hands[row], paths.hands[position, seat])
            while node:
                start = _prepend(paths.drawn[paths.edge[node], owner], stream, start)
                node = paths.parent[node]
            for place in range(rules.deck_size):
                if paths.ranks[0, owner, place]:
                    given[dealt], start, dealt = stream[start], start + 1, dealt + 1
            given[dealt], streams.cursors[row, owner], dealt = 0, start, dealt + 1
        deal(rules, games[row], cards[row], np.uint64(0), row, given)


@kernel
def _follow_streams(
    rules: Record,
    games: Array,
    cards: Array,
    streams: _Streams,
    seat: int,
    battles: Array,
    waiting: Array,
) -> None:
    """Play each game on to the next choice of `seat` after its `battles`, if there is one.

    `waiting` marks the games that stand at such a choice, both before and after the call.
    """
    for row in range(len(battles)):
        game, has_chosen = games[row], waiting[row]
        waiting[row] = False
        while game.phase == ORDER or step(rules, game, cards[row]):
            if game.phase != ORDER:
                continue
            cursor = streams.cursors[row, game.player]
            if cursor == streams.ranks.shape[2]:
                break
            is_wanted = game.player == seat and game.battles >= battles[row] and not has_chosen
            if is_wanted and only_action(rules, game, cards[row]) == REAL_CHOICE:
                waiting[row] = True
                break
            streams.cursors[row, game.player], has_chosen = cursor + 1, False
            apply(rules, game, cards[row], widen(streams.ranks[row, game.player, cursor]))


@kernel
def _count_pots(rules: Record, games: Array, cards: Array, counts: Array) -> None:
    for row in range(len(counts)):
        for index in range(games[row].pot_size):
            if in_pot(rules, games[row], cards[row], index):
                counts[row, pot_rank(rules, cards[row], index)] += 1


@kernel
def _branch(
    rules: Record,
    games: Array,
    cards: Array,
    rows: Array,
    actions: Array,
    copies: Array,
    copied: Array,
) -> None:
    for to in range(len(rows)):
        copy_game(rules, games, cards, rows[to], copies, copied, to)
        apply(rules, copies[to], copied[to], actions[to])


def _row_data(states: StateBatch) -> tuple[Record, Array, Array]:
    return states.rule_record, states.games, states.cards


def _dealt(
    tree: Tree, seat: int, nodes: Array, hands: Array, history: int
) -> tuple[StateBatch, _Streams]:
    states, deck = StateBatch(tree.rules, len(nodes), history), tree.rules.deck_size
    length = deck * (int(tree.nodes.battles[nodes].max()) + 1)
    ranks = np.empty((len(nodes), 2, length), np.uint8)
    streams = _Streams(ranks, np.empty((len(nodes), 2), np.int64))
    links = tree.nodes.position, tree.nodes.parent, tree.nodes.edge
    paths = _Paths(*links, tree.drawn, tree.ranks, tree.stops, tree.hands)
    given = np.empty(deck + 2, np.uint8)
    _deal_streams(*_row_data(states), paths, seat, nodes, hands, streams, given)
    return states, streams


def _batches(tree: Tree, seat: int, decisions: Array, report: Report) -> Iterator[Array]:
    own = tree.decisions[seat]
    batch = np.cumsum(own.hands[decisions] * own.orders[decisions]) // _SEQUENCES_PER_BATCH
    parts = np.split(decisions, 1 + np.flatnonzero(np.diff(batch))) if len(decisions) else []
    for done, part in enumerate(parts):
        report(done, len(parts))
        yield part


def choices(
    tree: Tree, seat: int, decisions: Array, history: int, report: Report = lambda *_: None
) -> Iterator[tuple[StateBatch, Array, Array]]:
    """Yield batches of games, one for every choice of a card within these decisions of a seat.

    With them come the first sequence of each choice, and how many follow each of its actions.
    """
    own = tree.decisions[seat]
    for part in _batches(tree, seat, decisions[own.orders[decisions] > 1], report):
        decision = np.repeat(part, own.hands[part])
        nodes, orders = own.node[decision], own.orders[decision]
        hands = ranges(0 * part, own.hands[part]) * orders  # each with the pot's first order
        states, streams = _dealt(tree, seat, nodes, hands, history)
        battles, starts = tree.nodes.battles[nodes], own.start[decision] + hands
        _follow_streams(*_row_data(states), streams, seat, battles, np.zeros(len(nodes), bool))
        while len(states):
            pots = np.zeros((len(states), tree.rules.top_rank + 1), np.int64)
            _count_pots(*_row_data(states), pots)
            sizes = orders[:, None] * pots // pots.sum(axis=1, keepdims=True)
            yield states, starts, sizes
            rows, actions = map(np.ascontiguousarray, np.nonzero(sizes > 1))
            starts = (starts[:, None] + sizes.cumsum(axis=1) - sizes)[rows, actions]
            orders, before, states = sizes[rows, actions], states, states.scratch(len(rows))
            _branch(*_row_data(before), rows, actions, states.games, states.cards)


def plan_of(tree: Tree, agent: Agent, seat: int, report: Report) -> Array:
    """Return the realization plan of an agent that is no mixture.

    One without a memory is asked once for each position, however many histories lead there.
    """
    if agent.stateful:
        return _recurrent_plan(tree, agent, seat, report)
    alike = np.arange(len(tree.decisions[seat].node)) if agent.history else tree.alike(seat)
    policy = np.ones(tree.sequences[seat])
    for states, starts, sizes in choices(tree, seat, np.unique(alike), agent.history, report):
        chances = asking.probabilities(agent, states, np.arange(len(states)))
        policy[ranges(starts, sizes.sum(axis=1))] *= np.repeat(chances.ravel(), sizes.ravel())
    return tree.plan(seat, policy, alike)


def _recurrent_plan(tree: Tree, agent: Agent, seat: int, report: Report) -> Array:
    """Take an agent through each sequence from the deal, as an episode of its own."""
    own, plan = tree.decisions[seat], np.ones(tree.sequences[seat])
    for part in _batches(tree, seat, np.arange(len(own.node)), report):
        sizes = own.hands[part] * own.orders[part]
        nodes, hands = np.repeat(own.node[part], sizes), ranges(0 * part, sizes)
        states, streams = _dealt(tree, seat, nodes, hands, agent.history)
        sequences, waiting, episodes = (
            ranges(own.start[part], sizes),
            np.zeros(len(nodes), bool),
            [],
        )
        while True:
            _follow_streams(*_row_data(states), streams, seat, 0 * nodes, waiting)
            if not len(rows := np.flatnonzero(waiting)):
                break
            actions = streams.ranks[rows, seat, streams.cursors[rows, seat]]
            chances = asking.probabilities(agent, states, rows)
            plan[sequences[rows]] *= chances[np.arange(len(rows)), actions]
            episodes.append(states.episode_ids(rows))
        if episodes:
            asking.forget(agent, np.unique(np.concatenate(episodes)))
    return plan
