"""What the AEC and the single-agent env share: a stream of games, rewards and a picture."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from war_env import checks, ruleset
from war_env.engine.single import standings
from war_env.engine.state import Record
from war_env.engine.turns import REWARD_NAMES, SPARSE
from war_env.game import Game
from war_env.observation import layout
from war_env.render.display import Display
from war_env.render.scene import scene_of
from war_env.ruleset import Rules
from war_env.seeds import STREAMS, fresh_seed


def need_reset(call: str) -> ResetNeeded:
    return ResetNeeded(f"call reset() before {call}")


def rules_of_env(preset: str | Rules, overrides: dict[str, Any], door: Callable[..., Any]) -> Rules:
    """An env's rules. A misspelt keyword may have been meant for the `door` itself."""
    for name in sorted(overrides.keys() - ruleset.FIELDS):
        known = [*checks.keywords_of(door), *ruleset.FIELDS]
        raise ValueError(checks.unknown("keyword", name, known))
    return ruleset.rules(preset, **overrides)


class Session:
    """Plays the games 0, 1, 2, ... of a seed."""

    def __init__(
        self,
        rules: Rules,
        view: str,
        history: int,
        reward: str,
        strict: bool,
        stream: str,
        render_mode: str | None,
    ) -> None:
        self.rules = rules
        self.layout = layout(rules, view, history)
        self.reward = REWARD_NAMES.index(checks.one_of("reward", reward, REWARD_NAMES))
        self.strict = checks.flag("strict", strict)
        self.stream = checks.one_of("stream", stream, STREAMS)
        self.display = Display(render_mode)
        self._game: Game | None = None
        self._start = self._paid = np.zeros(rules.players)

    @property
    def game(self) -> Game:
        if self._game is None:
            raise need_reset("using the env")
        return self._game

    def next_game(self, seed: int | None, options: Any, seating: Record = None) -> Game:
        """The game that a reset asks for. Nothing changes until it is passed to `begin`."""
        index = 0
        if seed is None and self._game is not None:
            seed, index = self._game._seed, self._game._index + 1
        checks.no_near_miss("option", options or {}, ["deal"])
        deal = (options or {}).get("deal")
        seed = fresh_seed() if seed is None else seed
        return Game(self.rules, seed, deal, index=index, stream=self.stream, _seating=seating)

    def begin(self, game: Game) -> None:
        self._game = game
        self._paid = np.zeros(self.rules.players)
        self._start = self._standings()

    def _standings(self) -> Any:
        shares = np.zeros(self.rules.players)
        if self.reward != SPARSE:
            standings(*self.game._state, shares)
        return shares

    def pay(self) -> list[float]:
        """Each seat's reward since the last call."""
        game = self.game
        total = np.array(game.payoffs) if game.over else self._standings() - self._start
        due, self._paid = total - self._paid, total
        return list(due.tolist())

    def render(self) -> Any:
        return self.display.show(lambda: scene_of(self.game, self.layout.view))
