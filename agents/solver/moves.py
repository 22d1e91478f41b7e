"""Where each node leads, found by having the engine make the moves."""

import numpy as np

from war_env.agents.solver.nodes import NO_EDGE, Index, edge_to, load_node
from war_env.engine.baselines.strategies import EXTERNAL, order_pot
from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.rules.blanks import copy_game, turn
from war_env.engine.rules.knowledge import tally_unseen
from war_env.engine.rules.phases import apply, resolve_battle, step, write_mask
from war_env.engine.state import FIGHT, ORDER, Array, Record
from war_env.ruleset import MAX_RANKS

_ACTIONS = MAX_RANKS + 1
_MAX_TURNED = 32
_TALLIES = _MAX_TURNED * _ACTIONS

ILLEGAL = -2
FULL = -1


@inner
def _settle(rules: Record, game: Record, cards: Array, index: Index, viewer: int) -> int:
    """Play on to the next node, through the whole pot of a seat that has a strategy."""
    if game.phase == ORDER and game.strategy[game.player] != EXTERNAL:
        order_pot(rules, game, cards, game.strategy[game.player])
    while game.phase != FIGHT and step(rules, game, cards):
        pass
    return edge_to(rules, game, cards, index, viewer)


@inline
def _battle_edges(
    rules: Record,
    games: Array,
    cards: Array,
    index: Index,
    first: int,
    edges: Array,
    chances: Array,
) -> int:
    """Write an edge for each way in which the battle of row 0 can turn its unseen cards."""
    tallies = stack_array(_TALLIES, np.int16)  # for each card turned, what it could have been
    ranks = stack_array(_MAX_TURNED, np.int64)
    reached = stack_array(_MAX_TURNED, np.float64)
    totals = stack_array(_MAX_TURNED, np.int64)
    game, trial = games[0], games[1]
    reached[0] = 1.0
    count = 0
    while True:
        copy_game(rules, games, cards, 0, games[1:], cards[1:], 0)
        resolve_battle(rules, trial, cards[1])
        depth = game.turned
        if trial.wants_card:
            ranks[depth] = totals[depth] = 0
            for rank in range(1, rules.top_rank + 1):
                tallies[depth * _ACTIONS + rank] = trial.tally[rank]
                totals[depth] += trial.tally[rank]
        else:
            if count == len(edges):
                return FULL
            edges[count], chances[count] = (
                _settle(rules, trial, cards[1], index, first),
                reached[depth],
            )
            count += 1
            depth -= 1
        # On to the next possible rank, at the deepest card that has one left.
        while depth >= 0:
            ranks[depth] += 1
            if ranks[depth] > rules.top_rank:
                depth -= 1
            elif tallies[depth * _ACTIONS + ranks[depth]]:
                break
        if depth < 0:
            return count
        game.turned = depth
        turn(rules, game, cards[0], ranks[depth])
        reached[depth + 1] = (
            reached[depth] * tallies[depth * _ACTIONS + ranks[depth]] / totals[depth]
        )


@inline
def _action_edges(rules: Record, games: Array, cards: Array, index: Index, out: Array) -> None:
    """The edge of each action in the pot of row 0, or ILLEGAL."""
    mask = stack_array(_ACTIONS, np.int8)
    mover = games[0].player
    write_mask(rules, games[0], cards[0], mover, mask)
    for action in range(rules.top_rank + 1):
        out[action] = ILLEGAL
        if mask[action]:
            copy_game(rules, games, cards, 0, games[1:], cards[1:], 0)
            apply(rules, games[1], cards[1], action)
            games[1].strategy[mover] = EXTERNAL
            out[action] = _settle(rules, games[1], cards[1], index, mover)


@kernel
def list_edges(
    rules: Record,
    games: Array,
    cards: Array,
    index: Index,
    first: int,
    start: int,
    degrees: Array,
    edges: Array,
    chances: Array,
) -> int:
    """Write the edges of the nodes from `start` on, and return their number, or FULL.

    Each node's count of edges goes to `degrees`, whose length says how many nodes there are. The
    first pile is in the seat `first`, and `games` is two rows of scratch.
    """
    by_action = stack_array(_ACTIONS, np.int64)
    count = 0
    for place in range(len(degrees)):
        load_node(rules, games[0], cards[0], index, start + place, first)
        before = count
        if games[0].phase == ORDER:
            if count + rules.top_rank > len(edges):
                return FULL
            _action_edges(rules, games, cards, index, by_action)
            for action in range(rules.top_rank + 1):
                if by_action[action] != ILLEGAL:
                    edges[count], chances[count] = by_action[action], 1.0
                    count += 1
        elif games[0].size[0] and games[0].size[1]:
            added = _battle_edges(rules, games, cards, index, first, edges[count:], chances[count:])
            if added == FULL:
                return FULL
            count += added
        degrees[place] = count - before
    return count


@inline
def _fits(rules: Record, game: Record, cards: Array, most: Array) -> bool:
    """Whether the known cards are among those that an index has digits for."""
    tally_unseen(rules, game, cards, game.known_mix)
    fits = True
    for rank in range(1, rules.top_rank + 1):
        fits &= rules.copies[rank] - game.tally[rank] <= most[rank]
    return fits


@kernel
def locate(
    rules: Record,
    games: Array,
    cards: Array,
    index: Index,
    most: Array,
    sources: Array,
    source_cards: Array,
    rows: Array,
    sees_all: bool,
    own_edges: Array,
    action_edges: Array,
) -> None:
    """Find waiting games among the nodes: the edge to each, and that of each of its actions."""
    for place in range(len(rows)):
        copy_game(rules, sources, source_cards, rows[place], games, cards, 0)
        game = games[0]
        if sees_all:
            game.unseen[0] = game.unseen[1] = 0
        own_edges[place] = NO_EDGE
        if _fits(rules, game, cards[0], most):
            own_edges[place] = edge_to(rules, game, cards[0], index, max(game.player, 0))
        if own_edges[place] != NO_EDGE and game.phase == ORDER:
            _action_edges(rules, games, cards, index, action_edges[place])


@kernel
def load_nodes(
    rules: Record, games: Array, cards: Array, index: Index, nodes: Array, first: int
) -> None:
    for row in range(len(nodes)):
        load_node(rules, games[row], cards[row], index, nodes[row], first)
