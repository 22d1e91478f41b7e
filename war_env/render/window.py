"""The window of `render_mode="human"`."""

import pygame

from war_env.engine.state import Array


class Window:
    def __init__(self, frame: Array, fps: int) -> None:
        pygame.display.init()
        self._window: pygame.Window | None = pygame.Window("War", (frame.shape[1], frame.shape[0]))
        self._clock = pygame.time.Clock()
        # Without a screen there is nobody to wait for.
        self._fps = 0 if pygame.display.get_driver() in ("dummy", "offscreen") else fps

    def show(self, frame: Array) -> None:
        """Once the user has closed the window, the game goes on without it."""
        if self._window is not None and pygame.event.get((pygame.QUIT, pygame.WINDOWCLOSE)):
            self.close()
        if self._window is not None:
            pygame.event.clear()
            picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
            self._window.get_surface().blit(picture, (0, 0))
            self._window.flip()
            self._clock.tick(self._fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
