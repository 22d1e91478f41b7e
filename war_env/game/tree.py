"""A game tree with chance nodes. Nothing is shuffled: a card gets its rank when first turned."""

import dataclasses
from functools import cached_property, lru_cache

import numpy as np

from war_env.engine import state
from war_env.engine.rules import blanks, dealing, phases
from war_env.engine.state import Array, Record
from war_env.game.cards import spell
from war_env.game.deals import NO_DEAL
from war_env.game.game import payoff_table
from war_env.game.positions import Positions
from war_env.ruleset import Rules
from war_env.support import moved

# Solvers walk one small tree again and again.
_NODES_KEPT = 1 << 15


def _row(positions: Positions) -> tuple[Record, Record, Array]:
    return positions.rule_record, positions.games[0], positions.cards[0]


@moved.stored
@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """A decision, a chance node or the end. It never changes, so copies can share it."""

    positions: Positions
    secret: tuple[int, ...]  # the openings chosen so far for the coming battle
    chances: tuple[tuple[int, float], ...]  # at a chance node, each rank that can come

    def __deepcopy__(self, memo: object) -> "Node":
        return self

    @cached_property
    def over(self) -> bool:
        return bool(self.positions.games["phase"][0] == state.OVER)

    @cached_property
    def player(self) -> int:
        return int(self.positions.games["player"][0])

    @cached_property
    def actions(self) -> tuple[int, ...]:
        if self.chances or self.over:
            return tuple(rank for rank, _ in self.chances)
        mask = np.empty(self.positions.rules.top_rank + 1, np.int8)
        phases.write_mask(*_row(self.positions), self.player, mask)
        return tuple(np.flatnonzero(mask).tolist())

    @cached_property
    def payoffs(self) -> tuple[float, ...]:
        players = self.positions.rules.players
        if not self.over:
            return (0.0,) * players
        return tuple(payoff_table(players)[self.positions.games["sharers"][0]].tolist())

    @cached_property
    def table(self) -> str:
        """What everyone knows of the position."""
        positions, game = self.positions, self.positions.games[0]
        rules, turned = positions.rules, positions.cards[0, positions.rule_record["turned_at"] :]
        holdings = (positions.piles_in_view(0, "counting"), positions.won(0))
        lines = [
            f"seat {seat}: " + " | ".join(spell(rules, cards) for cards in own)
            for seat, own in enumerate(zip(*holdings, positions.prisoners(0), strict=True))
        ]
        pot = [card.rank for card in positions.laid(0) if not card.taken]
        asked = state.PHASE_NAMES[game["phase"]] if game["phase"] < state.BETWEEN else "none"
        lines.append(f"pot: {spell(rules, pot + turned[: game['turned']].tolist())}")
        lines.append(f"battles: {game['battles']}, seat: {game['player']}, decision: {asked}")
        return "\n".join(lines)


@lru_cache(maxsize=16)
def root(rules: Rules) -> Node:
    positions = Positions(rules, 1)
    dealing.deal(*_row(positions), np.uint64(0), 0, NO_DEAL)
    blanks.blank_unseen(*_row(positions))
    return _play_on(positions, ())


@lru_cache(maxsize=_NODES_KEPT)
def child(node: Node, action: int) -> Node:
    if action not in node.actions:
        raise ValueError(f"action {action} is not among the legal {list(node.actions)}")
    positions = node.positions.copy()
    is_opening = positions.games["phase"][0] == state.PLAY
    (blanks.turn if node.chances else phases.apply)(*_row(positions), action)
    return _play_on(positions, (*node.secret, action) if is_opening else ())


def _play_on(positions: Positions, secret: tuple[int, ...]) -> Node:
    while True:
        trial = positions
        if trial.games["phase"][0] == state.FIGHT:
            trial, secret = trial.copy(), ()
        if not phases.step(*_row(trial)):
            return Node(positions, secret, ())
        if trial.games["wants_card"][0]:
            counts = trial.games["tally"][0, : trial.rules.top_rank + 1].tolist()
            chances = ((rank, count / sum(counts)) for rank, count in enumerate(counts) if count)
            return Node(positions, (), tuple(chances))
        positions = trial
