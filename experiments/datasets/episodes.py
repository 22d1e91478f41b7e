"""One seat's episodes, as the single-agent env would give them, played many at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from war_env.engine.state import BETWEEN, Array
from war_env.envs.batch import Batch
from war_env.observation import Layout
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.policy.names import AgentLike

_MOST_ROWS, _STEPS = 256, 512
_BUFFER_BYTES = 128 << 20

Piece = dict[str, Array]  # consecutive steps of an episode, under Minari's names


class Recorder:
    """Row `i` plays the games `i`, `i + rows`, ... below `games`, so none is left out for length.

    A long episode comes in several pieces, which keeps memory flat.
    """

    def __init__(
        self,
        agent: Agent,
        seen: Layout,
        games: int,
        seed: int,
        opponent: AgentLike | Sequence[AgentLike],
        **options: Any,
    ) -> None:
        self._agent, self._seen, self._count = agent, seen, games
        self.cut_games = 0
        rows = max(1, min(games, _MOST_ROWS, _BUFFER_BYTES // (4 * seen.size * _STEPS)))
        self._games = Batch(
            seen.rules,
            rows,
            seed,
            view=seen.view,
            history=max(seen.history, agent.history),
            opponent=opponent,
            autoreset="next_step",
            **options,
        ).games
        # The batch tells only opponents that a game has ended, so the agent's ids are kept here.
        self._ids = np.zeros(rows, np.int64)

        def steps(kind: type, *shape: int) -> Array:
            return np.zeros((rows, _STEPS + 1, *shape), kind)

        self._seen_buffers = {
            "observations": steps(np.float32, seen.size),
            "infos/action_mask": steps(np.int8, seen.rules.top_rank + 1),
            "infos/seat": steps(np.int64),
            "infos/opponent": steps(np.int64),
        }
        self._moves = {
            "actions": steps(np.int64),
            "rewards": steps(np.float64),
            "terminations": steps(np.bool_),
            "truncations": steps(np.bool_),
        }

    def pieces(self) -> Iterator[tuple[int, Piece, bool]]:
        """A game's index, its next piece, and whether that is its last."""
        games, report = self._games, self._games.last
        index, filled = np.arange(games.size), np.zeros(games.size, np.int64)
        spent = np.zeros(games.size, bool)  # its next step only deals
        while (index < self._count).any():
            rows = np.flatnonzero((index < self._count) & ~spent)
            self._note_sights(rows, filled[rows])
            actions = self._decide(rows, report.masks)
            report = games.step(actions)
            moves = actions, report.rewards[np.arange(games.size), report.acted], *report.flags[:2]
            for buffer, values in zip(self._moves.values(), moves, strict=True):
                buffer[rows, filled[rows]] = values[rows]
            filled[rows] += 1

            spent = report.terminated | report.truncated
            ended = rows[spent[rows]]
            self.cut_games += int(report.cut[ended].sum())
            self._note_sights(ended, filled[ended])
            self._forget(ended)
            for row in np.flatnonzero((filled == _STEPS) | (spent & (filled > 0))):
                steps, is_last = filled[row], bool(spent[row])
                piece = {
                    name: kept[row, : steps + is_last] for name, kept in self._seen_buffers.items()
                }
                piece |= {name: kept[row, :steps] for name, kept in self._moves.items()}
                yield int(index[row]), piece, is_last
                filled[row] = 0
            index[ended] += games.size

    def _note_sights(self, rows: Array, places: Array) -> None:
        states, seats = self._games.states, self._games.last.seats[rows]
        opponents = states.games["opponent"][rows]
        seen_now = *states.observe(rows, self._seen, seats), seats, opponents
        for buffer, values in zip(self._seen_buffers.values(), seen_now, strict=True):
            buffer[rows, places] = values

    def _decide(self, rows: Array, masks: Array) -> Array:
        """A game that is over before the seat's first decision still takes one step."""
        actions, states = masks.argmax(axis=1), self._games.states
        phase, player, learner = (states.games[n][rows] for n in ("phase", "player", "learner"))
        rows = rows[(phase < BETWEEN) & (player == learner)]
        for start in range(0, len(rows), self._agent.batch_limit):
            part = rows[start : start + self._agent.batch_limit]
            actions[part] = asking.choose(self._agent, states, part)
        if self._agent.stateful:
            self._ids[rows] = states.episode_ids(rows)
        return np.asarray(actions)

    def _forget(self, rows: Array) -> None:
        if self._agent.stateful:
            if len(ended := self._ids[rows][self._ids[rows] != 0]):
                asking.forget(self._agent, ended)
            self._ids[rows] = self._games.states.episodes[rows] = 0
