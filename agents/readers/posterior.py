"""Samples from the posterior of the rivals' packets, given their policy and the cards shown.

When a rival's oldest packet is at the top of its pile, all that lay above it has been shown, so it
is known what the rival saw when it ordered that packet. The policy can be asked again, then about
the next packet, and so on. That is ancestral sampling, and it needs no rejection. A world is kept
from one decision to the next for as long as it fits the cards shown, and is otherwise made anew.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from war_env.agents.networks.base import draw
from war_env.agents.readers.game_log import GameLog
from war_env.agents.readers.replay import Past, Replay
from war_env.engine.state import ORDER, Array
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.policy.composite import possible_members

# A stateful agent's memory cannot be copied, so a world that is made anew starts with none, this
# many battles before the oldest packet. That is the burn-in of Kapturowski et al. (2019),
# "Recurrent Experience Replay in Distributed Reinforcement Learning".
BURN_IN = 64
_TRIALS = 8  # for the likelihood of an action, where a member of a mixture gives no probabilities
_LEAST_LIKELIHOOD = 1e-9  # so that a rival who fits no member is taken for the nearest


@lru_cache(maxsize=64)
def _belief_record(worlds: int, members: int, players: int, cards: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("episodes", np.int64, (worlds, players)),  # by which a stateful member knows each
            ("members", np.int64, (worlds, players)),  # who plays each seat in each world
            ("trial_episodes", np.int64, (members, _TRIALS, players)),
            ("log_likelihoods", np.float64, (players, members)),
            ("guesses", np.uint8, (worlds, players, cards)),
        ]
    )


def _gives_probabilities(agent: Agent) -> bool:
    return not agent.deterministic and asking.why_not_analysable(agent) is None


class Posterior:
    """Keeps `worlds` samples for each game, in which `agent` plays every rival's seat."""

    def __init__(self, agent: Agent, worlds: int) -> None:
        possible = possible_members(agent)
        self._members = [member for member, _ in possible]
        self._log_prior = np.log([chance for _, chance in possible])
        self._worlds, self._stateful = worlds, agent.stateful

    def sample(self, states: StateBatch, rows: Array, logs: Sequence[GameLog]) -> StateBatch:
        """Return the worlds of each of `rows` in turn. Each log ends with its row's position."""
        rules, past = states.rules, Past(states, logs, states.games["player"][rows])
        record = _belief_record(self._worlds, len(self._members), rules.players, rules.deck_size)
        blank = bytes(record.itemsize)
        self.forget([log for log in logs if not log.followed])
        stored = bytearray().join(log.belief[1] if log.belief else blank for log in logs)
        beliefs = np.frombuffer(stored, record)
        followed = np.array([log.followed for log in logs])
        made_at = np.where(followed > 0, past.starts + followed - 1, -1)

        guesses = np.ascontiguousarray(beliefs["guesses"])
        stale = past.advance(guesses, made_at)
        members = self._draw_members(past, made_at, beliefs, guesses)
        stale |= (members != beliefs["members"]).any(axis=2)
        self._forget(beliefs["members"][stale], beliefs["episodes"][stale])
        guesses[stale], beliefs["episodes"][stale], beliefs["members"] = 0, 0, members
        starts = past.starts[:, None] + followed[:, None] * ~stale
        self._follow(past, starts, beliefs, guesses)
        beliefs["guesses"] = guesses

        for index, (log, unneeded) in enumerate(zip(logs, self._unneeded(past), strict=True)):
            log.belief, log.followed = (record, beliefs[index].tobytes()), len(log.positions)
            log.drop_first(unneeded)
        today = Replay(past, past.stops - 1, starts, guesses)
        next(iter(today))
        return today.states

    def _follow(self, past: Past, starts: Array, beliefs: Array, guesses: Array) -> None:
        """Have the rivals decide again in each world, from its entry in `starts` on."""
        entries, games = past.entries, past.states.games
        is_hidden = (games["phase"] == ORDER) & (entries["place"] >= 0)
        # The rest of a pot follows from its first hidden card. A memory needs the known moves too.
        is_first = is_hidden & ((games["ordered"] == 0) | (entries["place"] == 0))
        wanted = (entries["player"] != entries["seat"]) & (is_first | (self._stateful & ~is_hidden))
        replay = Replay(past, np.flatnonzero(wanted), starts, guesses)
        states, members = replay.states, beliefs["members"].reshape(starts.size, -1)
        states.episodes[..., 0] = beliefs["episodes"].reshape(starts.size, -1)
        for rows in replay:
            deciders = members[rows, states.games["player"][rows]]
            for index in np.flatnonzero(np.bincount(deciders)):
                member, own = self._members[index], rows[deciders == index]
                if _gives_probabilities(member):
                    chances = asking.probabilities(member, states, own)
                    replay.actions[own] = draw(chances, replay.cursors["uniform"][own])
                else:
                    replay.actions[own] = asking.choose(member, states, own)
        beliefs["episodes"] = states.episodes[..., 0].reshape(beliefs["episodes"].shape)

    def _draw_members(self, past: Past, made_at: Array, beliefs: Array, guesses: Array) -> Array:
        """Pick a mixture's member for each seat and world, at even quantiles of the posterior."""
        if len(self._members) == 1:
            return np.zeros_like(beliefs["members"])
        entries = past.entries
        before = made_at[entries["log"]]
        drawn_since = entries["drawn"][before, entries["player"]]
        was_hidden = (np.arange(len(entries)) > before) | (entries["place"] + drawn_since >= 0)
        is_new = (entries["player"] != entries["seat"]) & (entries["place"] < 0) & was_hidden
        for index in range(len(self._members)):
            self._weigh(index, past, np.flatnonzero(is_new), beliefs, guesses)
        log_weights = beliefs["log_likelihoods"] + self._log_prior
        totals = np.exp(log_weights - log_weights.max(axis=2, keepdims=True)).cumsum(axis=2)
        quantiles = (np.arange(self._worlds) + 0.5)[:, None, None] / self._worlds
        return np.asarray((totals[:, None] > quantiles * totals[:, None, :, -1:]).argmax(axis=3))

    def _weigh(self, index: int, past: Past, shown: Array, beliefs: Array, guesses: Array) -> None:
        """Add a member's log likelihood of the decisions `shown`, whose cards have come up."""
        member = self._members[index]
        is_certain = member.deterministic and member.view != "open"
        trials = 1 if is_certain or _gives_probabilities(member) else _TRIALS
        replay = Replay(past, shown, past.starts[:, None].repeat(trials, axis=1), guesses)
        states, episodes = replay.states, beliefs["trial_episodes"][:, index, :trials]
        states.episodes[..., 0] = episodes.reshape(len(states), -1)
        for rows in replay:
            entries = past.entries[replay.cursors["entry"][rows]]
            is_order = states.games["phase"][rows] == ORDER
            if _gives_probabilities(member):
                chances = asking.probabilities(member, states, rows)
                likelihoods = chances[np.arange(len(rows)), entries["shown"] * is_order]
            else:
                hits = asking.choose(member, states, rows) == entries["shown"]
                likelihoods = hits if is_certain else _smoothed_share(hits.reshape(-1, trials))
            entries, is_order = entries[::trials], is_order[::trials]
            gains = np.log(np.maximum(likelihoods, _LEAST_LIKELIHOOD)) * is_order
            beliefs["log_likelihoods"][entries["log"], entries["player"], index] += gains
        episodes[:] = states.episodes[..., 0].reshape(episodes.shape)

    def _unneeded(self, past: Past) -> list[int]:
        """How many of each log's first positions no later decision will replay."""
        entries, battles = past.entries, past.states.games["battles"]
        is_hidden = (entries["player"] != entries["seat"]) & (entries["place"] >= 0)
        today = battles[past.stops - 1][entries["log"]]
        oldest = np.minimum.reduceat(np.where(is_hidden, battles, today), past.starts)
        is_old = battles < oldest[entries["log"]] - BURN_IN * self._stateful
        return list(np.add.reduceat(is_old.astype(np.int64), past.starts).tolist())

    def forget(self, logs: Sequence[GameLog]) -> None:
        """Drop the beliefs of `logs`, and tell stateful members that those worlds have ended."""
        for log in logs:
            if log.belief and self._stateful:
                belief = np.frombuffer(log.belief[1], log.belief[0])[0]
                trials = belief["trial_episodes"]
                self._forget(belief["members"], belief["episodes"])
                self._forget(np.indices(trials.shape)[0], trials)
            log.belief = None

    def _forget(self, members: Array, episodes: Array) -> None:
        for index in np.unique(members[episodes != 0]):
            asking.forget(self._members[index], episodes[(members == index) & (episodes != 0)])


def _smoothed_share(hits: Array) -> Array:
    """The Krichevsky-Trofimov estimate for each row, which a few trials never take to 0."""
    return np.asarray((hits.sum(axis=1) + 0.5) / (hits.shape[1] + 1))
