"""Networks of any build, stored as ONNX: agent format 2."""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from war_env import migrations
from war_env.agents.networks import base
from war_env.agents.networks.base import NetworkAgent
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.ruleset import Rules
from war_env.support import checks

if TYPE_CHECKING:
    from war_env.agents.networks.graph.session import Session

_MOMENT = ("battles", "pot_size", "pot_left", "phase")  # what tells a seat's decisions apart


class _Memory(NamedTuple):
    """An episode's state around its latest decision. Asked that again, it answers the same."""

    moment: tuple[int, ...] | None
    before: Array
    after: Array


@migrations.stored
class Exported(NetworkAgent):
    """Plays the ONNX file `graph`. A recurrent one has a state for each game and seat."""

    _STATE: ClassVar = {"memories": "_memories"}
    _REBUILT = ("session",)

    def __init__(
        self,
        rules: Rules,
        view: str,
        history: int,
        graph: bytes,
        illegal: str,
        dtype: str = "float32",
    ) -> None:
        super().__init__(rules, view, history, dtype)
        self.illegal = checks.one_of("value of illegal", illegal, base.ILLEGAL)
        self.graph = graph
        self.session = self._open()
        self.stateful = self.session.state_size > 0
        self.deterministic = not self.stateful
        self._memories: dict[int, _Memory] = {}

    def _open(self) -> "Session":
        for module in ("onnx", "onnxruntime"):
            checks.require_extra(module, "onnx")
        from war_env.agents.networks.graph.session import Session

        return Session(self.graph, self._layout)

    def __copy__(self) -> "Exported":
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _memories=dict(self._memories))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        memories = {episode: tuple(memory) for episode, memory in self._memories.copy().items()}
        return super().__getstate__() | {"memories": memories}

    def _restored(self, saved: migrations.State) -> None:
        self._memories = {episode: _Memory(*kept) for episode, kept in saved["memories"].items()}
        self.session = self._open()

    def _logits(self, observations: Array, masks: Array) -> Array:
        if self.stateful:
            raise ValueError(
                f"{self.name} is recurrent, so it needs act(observations, masks, episodes), "
                "with an id for each row's game and seat"
            )
        return self.session.run(observations, masks)[0]

    def _logits_at(self, states: StateBatch, rows: Array) -> tuple[Array, Array]:
        if not self.stateful:
            return super()._logits_at(states, rows)
        observations, masks = states.observe(rows, self._layout_under(states.rules))
        moments = zip(*(states.games[name][rows].tolist() for name in _MOMENT), strict=True)
        episodes = states.episode_ids(rows).tolist()
        return self._remembering(observations, masks, episodes, list(moments)), masks

    def _remembering(
        self, observations: Array, masks: Array, episodes: list[int], moments: list[Any]
    ) -> Array:
        before = np.zeros((len(episodes), self.session.state_size), np.float32)
        for row, (episode, moment) in enumerate(zip(episodes, moments, strict=True)):
            if memory := self._memories.get(episode):
                before[row] = memory.before if moment and moment == memory.moment else memory.after
        logits, after = self.session.run(observations, masks, before)
        for row, (episode, moment) in enumerate(zip(episodes, moments, strict=True)):
            # Copies, since a view would keep the whole batch alive.
            self._memories[episode] = _Memory(moment, before[row].copy(), after[row].copy())
        return logits

    def act(self, observations: Array, masks: Array, episodes: Any = None) -> Array:
        """As a `Policy`. A recurrent network needs `episodes`: an id for each row's game."""
        if episodes is None or not self.stateful:
            return super().act(observations, masks)
        observations, masks = self._checked(observations, masks)
        ids = np.asarray(episodes).ravel().tolist()
        if not len(set(ids)) == len(ids) == len(masks):
            raise ValueError(f"episodes must be {len(masks)} different ids, one for each row")
        logits = self._remembering(observations, masks, ids, [None] * len(ids))
        return self._pick(base.chances(logits, masks, self.illegal, self.temperature))

    def forget(self, episodes: Any) -> None:
        """These episodes have ended."""
        for episode in np.asarray(episodes).ravel().tolist():
            self._memories.pop(episode, None)

    def _forget(self, episodes: Array) -> None:
        self.forget(episodes)
