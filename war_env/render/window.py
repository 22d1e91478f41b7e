"""The window of `render_mode="human"`.

All of a process's windows share pygame's display and its events. Many other envs quit that
display when they close, which frees our windows too; they then open again.
"""

import weakref

import pygame

from war_env.engine.state import Array

_TITLE = "War"

_open: dict[pygame.Window, "weakref.ref[Window]"] = {}
# pygame still points at these, and would free them a second time if we let go of them.
_freed: list[pygame.Window] = []


def _give_up_windows() -> None:
    _freed.extend(_open)
    _open.clear()


def _notice_quitting() -> None:
    # If the display has been started again since, SDL no longer knows the windows' titles.
    if not pygame.display.get_init() or any(native.title != _TITLE for native in _open):
        _give_up_windows()


def _hear_the_user() -> None:
    for event in pygame.event.get():
        for native, owner in list(_open.items()):
            its_own = event.type == pygame.WINDOWCLOSE and getattr(event, "window", None) is native
            if (its_own or event.type == pygame.QUIT) and (window := owner()):
                window.close()


class Window:
    def __init__(self, frame: Array, fps: int) -> None:
        self._window: pygame.Window | None = None
        self._clock, self._fps = pygame.time.Clock(), fps
        _notice_quitting()
        self._create(frame)

    def _create(self, frame: Array) -> None:
        pygame.display.init()
        if not _open:
            pygame.register_quit(_give_up_windows)
        self._window = pygame.Window(_TITLE, (frame.shape[1], frame.shape[0]))
        _open[self._window] = weakref.ref(self)

    def show(self, frame: Array) -> None:
        """Show a frame. If the user has closed the window, the game goes on without it."""
        _notice_quitting()
        if self._window is not None:
            if self._window not in _open:
                self._create(frame)
            _hear_the_user()
        if self._window is not None:
            picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
            self._window.get_surface().blit(picture, (0, 0))
            self._window.flip()
            # Without a screen there is nobody to wait for.
            if pygame.display.get_driver() not in ("dummy", "offscreen"):
                self._clock.tick(self._fps)

    def close(self) -> None:
        _notice_quitting()
        if self._window is not None and self._window in _open:
            del _open[self._window]
            self._window.destroy()
        self._window = None

    def __del__(self) -> None:
        if _open:
            self.close()
