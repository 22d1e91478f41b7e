"""A game tree with chance nodes. Nothing is shuffled: a card gets its rank when first turned."""

import dataclasses
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from war_env import migrations
from war_env.choices import MAX_HISTORY
from war_env.engine import state
from war_env.engine.rules import blanks, dealing, phases, secrets
from war_env.engine.state import NOBODY, SEES_ALL, Array, Record
from war_env.game.cards import spell
from war_env.game.deals import NO_DEAL
from war_env.game.game import payoff_table
from war_env.game.state_batch import FIRST_ROW, StateBatch
from war_env.ruleset import Rules

# Solvers walk one small tree again and again.
_NODES_KEPT = 1 << 15


def _row(states: StateBatch) -> tuple[Record, Record, Array]:
    return states.rule_record, states.games[0], states.cards[0]


def _spell_piles(states: StateBatch) -> list[str]:
    """Return each pile as text, with each packet in brackets."""
    piles, spelt = states.piles_in_view(0, "counting", SEES_ALL), []
    for pile, spans in zip(piles, states.possible_places(0, NOBODY), strict=True):
        runs = (pile[start : max(stop, start + 1)] for start, stop in dict.fromkeys(spans))
        words = ((spell(states.rules, run), len(run) > 1) for run in runs)
        spelt.append(" ".join(f"({word})" if is_packet else word for word, is_packet in words))
    return spelt


@migrations.stored
@dataclasses.dataclass(frozen=True, eq=False)
class Node(migrations.ExplicitState):
    """A decision, a chance node or the end. It never changes, so copies can share it."""

    _STATE: ClassVar = {"positions": "states"}

    states: StateBatch
    secret: tuple[int, ...]  # the openings chosen so far for the coming battle
    chances: tuple[tuple[int, float], ...]  # at a chance node, each rank that can come
    fought: str = ""  # under `secret_order`: what was laid in each battle since the node before

    def __deepcopy__(self, memo: object) -> "Node":
        return self

    @cached_property
    def over(self) -> bool:
        return bool(self.states.games["phase"][0] == state.OVER)

    @cached_property
    def player(self) -> int:
        return int(self.states.games["player"][0])

    def count(self, field: str) -> int:
        """A number of the game's record, such as "battles"."""
        return int(self.states.games[field][0])

    @cached_property
    def is_secret_order(self) -> bool:
        return self.count("phase") == state.ORDER and self.states.rules.secret_order

    @property
    def turned(self) -> list[int]:
        """The ranks that chance has given so far for the coming battle."""
        start = self.states.rule_record["turned_at"]
        return list(self.states.cards[0, start : start + self.count("turned")].tolist())

    def slot(self, seat: int, place: int) -> int:
        """Where in the row the card at `place` of a pile is kept."""
        ring = int(self.states.rule_record["ring"])
        return seat * ring + (int(self.states.games["top"][0, seat]) + place) % ring

    def slot_to_turn(self) -> int:
        """At a chance node, the slot of the card, unless that is borrowed or reshuffled."""
        trial = self.states.copy()
        phases.step(*_row(trial))
        seats = [card.seat for card in trial.laid(0) if card.kind != "prisoner"]
        unseen = self.states.games["unseen"][0]
        places = ((seat, seats[:index].count(seat)) for index, seat in enumerate(seats))
        blank = [(seat, place) for seat, place in places if place < unseen[seat]]
        return self.slot(*[*blank[self.count("turned") :], (0, 0)][0])

    def puts(self, first: int) -> bytes:
        """Return the seat and rank of each card put under from number `first` on, secret or not."""
        start = self.states.rule_record["history_at"]
        ring = self.states.cards[0, start : start + 2 * MAX_HISTORY].reshape(-1, 2)
        puts = ring[np.arange(first, self.count("cards_put")) % MAX_HISTORY].tobytes()
        if ordered := self.count("ordered"):
            for rank in self.states.piles(0)[self.player][-ordered:]:
                puts += bytes((self.player, rank))
        return bytes(puts)

    @cached_property
    def actions(self) -> tuple[int, ...]:
        if self.chances or self.over:
            return tuple(rank for rank, _ in self.chances)
        mask = np.empty(self.states.rules.top_rank + 1, np.int8)
        phases.write_mask(*_row(self.states), self.player, mask)
        return tuple(np.flatnonzero(mask).tolist())

    @cached_property
    def payoffs(self) -> tuple[float, ...]:
        players = self.states.rules.players
        if not self.over:
            return (0.0,) * players
        return tuple(payoff_table(players)[self.states.games["sharers"][0]].tolist())

    @cached_property
    def table(self) -> str:
        """The position, but for the picks. A secret order shows as it is."""
        return self._tell(self.states)

    def table_for(self, seat: int) -> str:
        """What `seat` knows of the position, or what everyone does if that is NOBODY."""
        return self._tell(self.known_to(seat)) if self.states.rules.secret_order else self.table

    def known_to(self, seat: int) -> StateBatch:
        """A copy without the secret orders of others. Observing writes, so it needs one anyway."""
        known = with_history(self.states)
        if known.rules.secret_order:
            secrets.forget_orders(*_row(known), seat, False)
        return known

    @staticmethod
    def _tell(states: StateBatch) -> str:
        game, rules = states.games[0], states.rules
        turned = states.cards[0, states.rule_record["turned_at"] :]
        holdings = (_spell_piles(states), states.won(0), states.prisoners(0))
        lines = [
            f"seat {seat}: {pile} | {spell(rules, won)} | {spell(rules, prisoners)}"
            for seat, (pile, won, prisoners) in enumerate(zip(*holdings, strict=True))
        ]
        pot = [card.rank for card in states.laid(0) if not card.taken]
        asked = state.PHASE_NAMES[game["phase"]] if game["phase"] < state.BETWEEN else "none"
        lines.append(f"pot: {spell(rules, pot + turned[: game['turned']].tolist())}")
        lines.append(f"battles: {game['battles']}, seat: {game['player']}, decision: {asked}")
        return "\n".join(lines)


def with_history(states: StateBatch) -> StateBatch:
    """A copy of one row with room for the longest history, which a pickled node may lack."""
    if states.history == MAX_HISTORY:
        return states.copy()
    return states.pick(FIRST_ROW, MAX_HISTORY)


def nodes_at(states: StateBatch, rows: Array) -> list[Node]:
    """Games in progress as nodes: without their unseen cards, and before any pick."""
    picked = states.pick(rows, MAX_HISTORY)
    games, cards = picked.games[:, None], picked.cards[:, None]
    picked.episodes = np.zeros_like(picked.episodes[:1])
    return [_blinded(picked._with(*row)) for row in zip(games, cards, strict=True)]


def determinize(node: Node, seat: int, key: int) -> Node:
    """Copy a node from `nodes_at`, and resample the orders that `seat` does not know."""
    states = node.states.copy()
    secrets.resample(*_row(states), seat, np.uint64(key))
    return _blinded(states)


def _blinded(states: StateBatch) -> Node:
    blanks.blank_unseen(*_row(states))
    if states.games["phase"][0] == state.PLAY:
        states.games["phase"] = state.BETWEEN
    return _play_on(states, ())


@lru_cache(maxsize=16)
def root(rules: Rules) -> Node:
    states = StateBatch(rules, 1, MAX_HISTORY)
    dealing.deal(*_row(states), np.uint64(0), 0, NO_DEAL)
    return _blinded(states)


@lru_cache(maxsize=_NODES_KEPT)
def child(node: Node, action: int) -> Node:
    if action not in node.actions:
        raise ValueError(f"action {action} is not among the legal {list(node.actions)}")
    states = node.states.copy()
    is_opening = states.games["phase"][0] == state.PLAY
    (blanks.turn if node.chances else phases.apply)(*_row(states), action)
    return _play_on(states, (*node.secret, action) if is_opening else ())


def _play_on(states: StateBatch, secret: tuple[int, ...]) -> Node:
    fought = ""
    while True:
        trial, is_battle = states, states.games["phase"][0] == state.FIGHT
        if is_battle:
            trial, secret = trial.copy(), ()
        if not phases.step(*_row(trial)):
            return Node(states, secret, (), fought)
        if trial.games["wants_card"][0]:
            counts = trial.games["tally"][0, : trial.rules.top_rank + 1].tolist()
            chances = ((rank, count / sum(counts)) for rank, count in enumerate(counts) if count)
            return Node(states, (), tuple(chances), fought)
        if is_battle and trial.rules.secret_order:
            fought += f"[{' '.join(f'{card.seat}:{card.rank}' for card in trial.laid(0))}]"
        states = trial
