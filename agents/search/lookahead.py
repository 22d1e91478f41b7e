"""Rollout search with a model of each seat."""

from typing import Any

import numpy as np

from war_env.agents.search.keys import write_keys
from war_env.agents.search.trials import TRIAL, open_trials, play_trials
from war_env.engine.state import Array
from war_env.game.positions import Positions
from war_env.policy import asking
from war_env.policy.agent import Agent, Valuer
from war_env.policy.blends import members_of
from war_env.policy.seating import Seating
from war_env.ruleset import Rules
from war_env.support import checks, moved

MAX_ROLLOUTS = 10_000
_MAX_FURTHER = 10_000
_MOST_KEPT = 1 << 18  # positions, of some 200 bytes each
_TRIALS = 2048  # in play at once: enough to spread the cost of a call, few enough for the cache


@moved.stored
class Lookahead(Valuer):
    """Tries each legal action in `rollouts` imagined games, and takes the best on average.

    In those, `own` makes its later moves and `opponent` those of all other seats. A rollout lasts
    until the cards at stake have come up and `further` battles more, and then scores the seat's
    share of the deck's worth. The rollouts of all waiting games go in step, so an agent in Python
    is asked about many at once, and baselines never leave the engine.

    Its dice follow from what its seat knows, so it reads neither hidden cards nor the game's dice.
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
        # Our agents roll the imagined game's dice, which follow from the position. Users' may not.
        self.deterministic = all(agent.deterministic or agent.thread_safe for agent in both)
        self.seats_differ = True
        self.batch_limit = min(512, *(agent.batch_limit for agent in both))
        self._seatings: dict[int, Seating] = {}
        self._kept: dict[Rules, dict[int, bytes]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}

    def _prepare(self, rules: Rules) -> None:
        for agent in (self.own, self.opponent):
            asking.prepare(agent, rules)
        if rules.players not in self._seatings:
            table = [self.own, *[self.opponent] * (rules.players - 1)]
            self._seatings[rules.players] = Seating(table)

    def _values(self, positions: Positions, rows: Array) -> Array:
        keys, copy = np.empty(len(rows), np.uint64), positions.scratch(1)
        source = (positions.rule_sets, positions.games, positions.cards, rows)
        write_keys(*source, self.history, copy.games, copy.cards, keys)

        # Small decks and endless games bring up the same positions again and again.
        kept, listed = self._kept.get(positions.rules), keys.tolist()
        if kept is None or len(kept) > _MOST_KEPT:
            kept = self._kept[positions.rules] = {}
        if new := {key: place for place, key in enumerate(listed) if key not in kept}:
            places = list(new.values())
            found = self._search(positions.pick(rows[places], self.history), keys[places])
            kept.update(zip(new, map(bytes, found), strict=True))
        values = np.frombuffer(bytearray().join(map(kept.__getitem__, listed)))
        return values.reshape(len(rows), positions.rules.top_rank + 1)

    def _search(self, sources: Positions, keys: Array) -> Array:
        legal = sources.masks(np.arange(len(sources)))
        rollouts = np.where(self._is_certain(sources), 1, self.rollouts)
        # Each legal action of each row has one trial for each of that row's rollouts.
        row, action = np.nonzero(legal)
        ends, totals = np.cumsum(rollouts[row]), np.zeros(len(row))
        for start in range(0, int(rollouts[row].sum()), _TRIALS):
            numbers = np.arange(start, min(start + _TRIALS, ends[-1]))
            pair, trials = np.searchsorted(ends, numbers, "right"), np.zeros(len(numbers), TRIAL)
            trials["row"], trials["action"] = row[pair], action[pair]
            trials["rollout"] = ends[pair] - 1 - numbers
            self._play(sources, keys, trials)
            np.add.at(totals, pair, trials["result"])  # in order, so no batch rounds differently
        values = np.full(legal.shape, -np.inf)
        values[row, action] = totals / rollouts[row]
        return values

    def _is_certain(self, positions: Positions) -> Array:
        """For each row, whether nothing is left to chance, so that one rollout tells all."""
        rules, agents = positions.rules, (self.own, self.opponent)
        shuffles = rules.winnings == "reshuffle" or rules.out_of_cards == "restart"
        rolls = not all(agent.deterministic and len(members_of(agent)) == 1 for agent in agents)
        all_seen = ~positions.games["unseen"][:, : rules.players].any(axis=1)
        return np.asarray(all_seen & (not (shuffles or rolls or rules.secret_order)))

    def _play(self, sources: Positions, keys: Array, trials: Array) -> None:
        seating = self._seatings[sources.rules.players]
        imagined, rule_sets = sources.scratch(len(trials)), sources.rule_sets
        state = (trials, imagined.games, imagined.cards)
        source = (sources.games, sources.cards, keys)
        open_trials(rule_sets, seating.settings, *source, self.further, *state)
        playing, actions = np.arange(len(trials)), np.full(len(trials), -1)
        try:
            while waiting := play_trials(rule_sets, *state, playing, actions):
                playing = playing[:waiting]
                seating.answer(imagined, playing, actions)
        finally:
            seating.forget(imagined, np.arange(len(trials)))

    def _why_not_analysable(self) -> str:
        return "its choices rest on rollouts, which read more than a node of the solver holds"
