"""`Lookahead`: determinized rollouts in which any agents model the seats."""

from typing import Any

import numpy as np

from war_env import migrations
from war_env.agents.search.rollouts import (
    ROLLOUT,
    hash_information_states,
    init_rollouts,
    step_rollouts,
)
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent, Valuer
from war_env.policy.composite import members_of
from war_env.policy.seating import Seating
from war_env.ruleset import Rules
from war_env.support import checks

MAX_ROLLOUTS = 10_000
_MAX_FURTHER = 10_000
_MAX_CACHED = 1 << 18  # information states, of some 200 bytes each
_BATCH_SIZE = 2048  # rollouts at once: enough to spread a call's cost, few enough for the CPU cache


@migrations.stored
class Lookahead(Valuer):
    """Plays each legal action out in `rollouts` determinizations, and takes the best on average.

    In a rollout, `own` makes the seat's later moves and `opponent` those of all other seats. It
    lasts until the cards at stake have come up and `further` battles more, and is then valued by
    the seat's share of the deck's worth. The rollouts of all waiting games run in step, so an agent
    in Python is asked about many at once, and baselines never leave the engine.

    Its random numbers are seeded by the seat's information state, so it reads neither the hidden
    cards nor the game's random state.
    """

    def __init__(self, own: Agent, opponent: Agent, rollouts: int = 1, further: int = 24) -> None:
        self.own, self.opponent = own, opponent
        self.rollouts = checks.whole_number("rollouts", rollouts, 1, MAX_ROLLOUTS)
        self.further = checks.whole_number("further", further, 0, _MAX_FURTHER)
        self.name = f"lookahead as {own.name}"
        both = (own, opponent)
        self.history = max(agent.history for agent in both)
        self.thread_safe = all(agent.thread_safe for agent in both)
        self.solves = any(agent.solves for agent in both)
        self.origin = own.origin or opponent.origin
        # Our agents draw from the rollout's key, which the information state seeds. Users' may not.
        self.deterministic = all(agent.deterministic or agent.thread_safe for agent in both)
        self.seats_differ = True
        self.batch_limit = min(512, *(agent.batch_limit for agent in both))
        self._seatings: dict[int, Seating] = {}
        self._kept: dict[Rules, dict[int, bytes]] = {}  # the cache of values, by key

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}

    def _prepare(self, rules: Rules) -> None:
        for agent in (self.own, self.opponent):
            asking.prepare(agent, rules)
        if rules.players not in self._seatings:
            table = [self.own, *[self.opponent] * (rules.players - 1)]
            self._seatings[rules.players] = Seating(table)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        keys, scratch = np.empty(len(rows), np.uint64), states.scratch(1)
        games = (states.rule_sets, states.games, states.cards, rows)
        hash_information_states(*games, self.history, scratch.games, scratch.cards, keys)

        # Small decks and endless games bring up the same information states again and again.
        cache, key_list = self._kept.get(states.rules), keys.tolist()
        if cache is None or len(cache) > _MAX_CACHED:
            cache = self._kept[states.rules] = {}
        if misses := {key: index for index, key in enumerate(key_list) if key not in cache}:
            indices = list(misses.values())
            found = self._search(states.pick(rows[indices], self.history), keys[indices])
            cache.update(zip(misses, map(bytes, found), strict=True))
        values = np.frombuffer(bytearray().join(map(cache.__getitem__, key_list)))
        return values.reshape(len(rows), states.rules.top_rank + 1)

    def _search(self, roots: StateBatch, keys: Array) -> Array:
        """The mean return of each legal action of each root, and minus infinity for the rest."""
        legal = roots.masks(np.arange(len(roots)))
        row, action = np.nonzero(legal)
        # The rollouts of all pairs of a row and a legal action are numbered in one sequence.
        counts = np.where(self._is_deterministic(roots), 1, self.rollouts)[row]
        ends, totals = np.cumsum(counts), np.zeros(len(row))
        for start in range(0, int(counts.sum()), _BATCH_SIZE):
            numbers = np.arange(start, min(start + _BATCH_SIZE, ends[-1]))
            pair, batch = np.searchsorted(ends, numbers, "right"), np.zeros(len(numbers), ROLLOUT)
            batch["row"], batch["action"] = row[pair], action[pair]
            batch["sample"] = ends[pair] - 1 - numbers
            self._play(roots, keys, batch)
            np.add.at(totals, pair, batch["result"])  # in order, so no batch rounds differently
        values = np.full(legal.shape, -np.inf)
        values[row, action] = totals / counts
        return values

    def _is_deterministic(self, states: StateBatch) -> Array:
        """For each row, whether nothing is left to chance, so that one rollout is enough."""
        rules, agents = states.rules, (self.own, self.opponent)
        shuffles = rules.winnings == "reshuffle" or rules.out_of_cards == "restart"
        mixes = not all(agent.deterministic and len(members_of(agent)) == 1 for agent in agents)
        all_seen = ~states.games["unseen"][:, : rules.players].any(axis=1)
        return np.asarray(all_seen & (not (shuffles or mixes or rules.secret_order)))

    def _play(self, roots: StateBatch, keys: Array, batch: Array) -> None:
        """Play a batch of rollouts to their ends, which fills in the `result` of each."""
        seating = self._seatings[roots.rules.players]
        samples, rule_sets = roots.scratch(len(batch)), roots.rule_sets
        state, sources = (batch, samples.games, samples.cards), (roots.games, roots.cards, keys)
        init_rollouts(rule_sets, seating.settings, *sources, self.further, *state)
        active, actions = np.arange(len(batch)), np.full(len(batch), -1)
        try:
            while num_waiting := step_rollouts(rule_sets, *state, active, actions):
                active = active[:num_waiting]
                seating.answer(samples, active, actions)
        finally:
            seating.forget(samples, np.arange(len(batch)))

    def _why_not_analysable(self) -> str:
        return "its choices rest on rollouts, which read more than a node of the solver holds"
