"""What the envs that play one game at a time share: a stream of games, rewards and a picture."""

import threading
from typing import Any

import numpy as np

from war_env import migrations
from war_env.choices import REWARD_NAMES
from war_env.engine.drivers.learner import SPARSE
from war_env.engine.drivers.one_game import init_game_rewards, write_game_rewards
from war_env.engine.state import Array, Record
from war_env.envs.adapter import check_options, need_reset
from war_env.game.course import Course
from war_env.game.game import Game, game_of
from war_env.game.seeds import STREAMS
from war_env.observation import layout
from war_env.render.display import Display
from war_env.render.scene import scene_of
from war_env.ruleset import Rules
from war_env.support import checks


@migrations.stored
class Episode:
    """A game, and what its seats have been paid so far."""

    def __init__(self, game: Game, reward: int) -> None:
        self.game, self.course, self.pays_cards = game, game.course, reward != SPARSE
        self.start, self.paid = np.zeros(game.rules.players), np.zeros(game.rules.players)
        init_game_rewards(*self.course.arrays, reward, self.start, self.paid)

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, start=np.array(saved["start"]))

    def rewards(self) -> tuple[list[float], Array]:
        """What each seat is due, and what `paid` is to become when that is handed over."""
        paid, due = self.paid.copy(), np.empty(len(self.paid))
        write_game_rewards(*self.course.arrays, self.course.over, self.start, paid, due)
        return due.tolist(), paid


@migrations.stored
class OneGame:
    """Plays the games 0, 1, 2, ... of a seed. They all share its `lock`, which the env holds.

    Nothing here changes as a game goes on. An env works out all that a step changes, and then
    assigns it in one statement, within which Python handles no signal.
    """

    def __init__(
        self,
        rules: Rules,
        view: str,
        history: int,
        reward: str,
        strict: bool,
        stream: str,
        render_mode: str | None,
        terminal_cut: bool | None,
        dtype: Any,
    ) -> None:
        self.rules = rules
        self.layout = layout(rules, view, history, dtype)
        self.reward = REWARD_NAMES.index(checks.one_of("reward", reward, REWARD_NAMES))
        self.strict = checks.flag("strict", strict)
        self.stream = checks.one_of("stream", stream, STREAMS)
        if terminal_cut is not None:
            terminal_cut = checks.flag("terminal_cut", terminal_cut)
        self.terminal_cut = terminal_cut
        self.display = Display(render_mode)
        self.episode: Episode | None = None
        self.lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lock"}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if "_game" in saved:  # from release 0.1.0
            game, start, paid = (saved.pop(name) for name in ("_game", "_start", "_paid"))
            saved |= {"episode": game and Episode(game, saved["reward"])}
            saved["terminal_cut"] = False
            if game:
                saved["episode"].start, saved["episode"].paid = np.array(start), paid
        vars(self).update(saved)
        self.lock = self.episode.course.lock if self.episode else threading.RLock()

    @property
    def game(self) -> Game:
        if self.episode is None:
            raise need_reset("using the env")
        return self.episode.game

    def next_course(self, seed: int | None, options: Any, seating: Record = None) -> Course:
        """The game that a reset asks for."""
        index, deal = 0, check_options(options, ["deal"]).get("deal")
        if seed is None and self.episode:
            seed, index = self.episode.course.seed, self.episode.course.index + 1
        course = Course(self.rules, seed, deal, index, self.stream, seating)
        course.lock = self.lock
        return course

    def episode_of(self, course: Course) -> Episode:
        return Episode(game_of(course), self.reward)

    def ending(self, course: Course) -> tuple[bool, bool, bool]:
        """Whether the game is reported as terminated, as truncated, and whether it was cut."""
        if not course.is_cut:
            return course.over, False, False
        return self.terminal_cut is not False, self.terminal_cut is not True, True

    def render(self) -> Any:
        with self.lock:
            return self.display.show(lambda: scene_of(self.game, self.layout.view))
