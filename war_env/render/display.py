"""An env's `render_mode`. Nothing here needs pygame before the first picture."""

from collections.abc import Callable
from typing import Any

import gymnasium

from war_env import migrations
from war_env.render.scene import CasinoScene, Scene
from war_env.render.text import describe
from war_env.support import checks

RENDER_MODES = ["human", "ansi", "rgb_array"]
RENDER_FPS = 8


def draw(scene: Scene | CasinoScene) -> Any:
    """A scene as a (height, width, 3) array of bytes."""
    checks.require_extra("pygame", "render")
    from war_env.render import casino_picture, war_picture

    if isinstance(scene, CasinoScene):
        return casino_picture.paint(scene)
    return war_picture.paint(scene)


@migrations.stored
class Display(migrations.ExplicitState):
    _REBUILT = ("_window",)  # a copy opens a window of its own

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else checks.one_of("render_mode", mode, RENDER_MODES)
        self._window: Any = None

    def _restored(self, saved: migrations.State) -> None:
        self._window = None

    def show(self, scene: Callable[[], Scene | CasinoScene]) -> Any:
        if self.mode is None:
            gymnasium.logger.warn("render() does nothing unless the env has a render_mode")
            return None
        if self.mode == "ansi":
            return describe(scene())
        frame = draw(scene())
        if self.mode == "rgb_array":
            return frame
        if self._window is None:
            from war_env.render.window import Window

            self._window = Window(frame, RENDER_FPS)
        self._window.show(frame)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
