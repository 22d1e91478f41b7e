"""The things that pictures are made of: felt, panels, text, cards and a chart."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pygame

from war_env.engine.state import Array
from war_env.game.cards import JOKER

Colour = tuple[int, int, int]

FELT, PANEL, GRID = (17, 62, 47), (23, 79, 60), (48, 106, 85)
INK, MUTED, GOLD = (242, 240, 230), (160, 192, 176), (250, 204, 80)
_PAPER, _DARK, _BACK, _TRIM = (250, 248, 240), (30, 34, 40), (44, 72, 128), (112, 140, 196)
_WRAPPER = (244, 222, 160)
# Okabe and Ito's palette, which colour-blind readers can tell apart, lightened for the felt.
SEAT_COLOURS: list[Colour] = [
    (86, 180, 233),
    (230, 159, 0),
    (224, 141, 187),
    (240, 228, 66),
    (240, 110, 50),
    (70, 210, 160),
    (150, 150, 255),
    (220, 220, 220),
]
_ZOOM = 2  # everything is drawn this much larger and scaled down, which smooths the edges


@cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # another env's `close` may free the fonts
    return pygame.font.Font(None, size * _ZOOM)


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._surface = pygame.Surface((width * _ZOOM, height * _ZOOM), depth=32)
        self._surface.fill(FELT)

    def frame(self) -> Array:
        small = pygame.transform.smoothscale(self._surface, (self.width, self.height))
        pixels = np.frombuffer(pygame.image.tobytes(small, "RGB"), np.uint8)
        return pixels.reshape(self.height, self.width, 3).copy()

    def box(
        self, x: float, y: float, w: float, h: float, colour: Colour, radius: int = 8, line: int = 0
    ) -> None:
        area = [round(value * _ZOOM) for value in (x, y, w, h)]
        pygame.draw.rect(self._surface, colour, area, line * _ZOOM, radius * _ZOOM)

    def text(
        self,
        words: str,
        x: float,
        y: float,
        size: int,
        colour: Colour = INK,
        anchor: str = "midleft",
        room: float = math.inf,
    ) -> None:
        """Draw some words, and squeeze them into their `room` if they are wider."""
        if not pygame.font.get_init():  # someone else's pygame.quit() has freed the fonts
            _font.cache_clear()
        image = _font(size).render(words, True, colour)
        if image.get_width() > room * _ZOOM:
            image = pygame.transform.smoothscale(image, (room * _ZOOM, image.get_height()))
        self._surface.blit(image, image.get_rect(**{anchor: (x * _ZOOM, y * _ZOOM)}))

    def _face(self, name: str, x: float, y: float, w: float, h: float, ink: Colour) -> None:
        """Draw a card's rank, or a star for a joker. Cards have no suits, so no colour is used."""
        x, y = x + w / 2, y + h / 2
        if name != JOKER:
            size = round(min(h * 0.66, max(w, 20)))
            self.text(name, x, y + 1, size, ink, "center", room=w - 2 if w < 20 else w - 5)
            return
        reach = min(w * (0.42 if w > 20 else 0.52), h * 0.36)
        corners = (1j ** (0.4 * np.arange(10) - 1)) * reach * np.tile([1, 0.45], 5)
        points = np.stack([x + corners.real, y + corners.imag], 1) * _ZOOM
        pygame.draw.polygon(self._surface, ink, points.tolist())

    def card(
        self, name: str, x: float, y: float, w: float, h: float, face_down: bool = False
    ) -> None:
        """Draw a card. A face-down one has its name on its back, and an unseen one has no name."""
        radius, shows_back = 5 if w > 30 else 2, face_down or not name
        self.box(x - 0.5, y - 0.5, w + 1, h + 1, _DARK, radius)
        self.box(x, y, w, h, _BACK if shows_back else _PAPER, radius)
        if shows_back and w > 8:
            self.box(x + 2, y + 2, w - 4, h - 4, _TRIM, radius - 1, line=1)
        if face_down:
            self._face(name, x + 2, y, w - 4, h, INK)
        elif name:
            self._face(name, x, y, w, h, _DARK)

    def gap(self, name: str, x: float, y: float, w: float, h: float) -> None:
        """The place that a card has left."""
        self.box(x, y, w, h, GRID, 5 if w > 30 else 2, line=1)
        self._face(name, x, y, w, h, GRID)

    def packet(self, names: Sequence[str], x: float, y: float, step: float, h: float) -> None:
        """Cards in one wrapper, since none of them has a known place."""
        self.box(x - 0.5, y - 0.5, step * len(names) - 1, h + 1, _DARK, 7)
        self.box(x, y, step * len(names) - 2, h, _WRAPPER, 7)
        for place, name in enumerate(names):
            self._face(name, x + place * step + 0.5, y, step - 3, h, _DARK)

    def bracket(self, x: float, y: float, w: float) -> None:
        """Draw a bracket under cards that the other seats know only as a packet."""
        self.box(x, y + 3, w, 2, _WRAPPER, 0)
        for end in (x, x + w - 2):
            self.box(end, y, 2, 4, _WRAPPER, 0)

    def chart(
        self,
        title: str,
        lines: Sequence[Sequence[float]] | Array,
        unit: str,
        area: tuple[float, float, float, float],
        span: tuple[float, float],
        every: int = 1,
    ) -> None:
        """Draw a line for each seat. Its values are `every` so many units apart."""
        x, y, w, h = area
        self.box(x, y, w, h, PANEL)
        self.text(title, x + 12, y + 16, 18, MUTED)
        left, top, width, height = x + 42, y + 36, w - 58, h - 62
        low, high = span
        for share in (0, 0.5, 1):
            self.box(left, top + height * share, width, 1, GRID, 0)
            label = f"{high - (high - low) * share:g}"
            self.text(label, left - 6, top + height * share + 1, 15, MUTED, "midright")
        steps = max(len(lines[0]) - 1, 20)
        self.text("0", left, y + h - 13, 15, MUTED)
        self.text(f"{steps * every:,} {unit}", left + width, y + h - 13, 15, MUTED, "midright")
        for values, colour in zip(lines, SEAT_COLOURS, strict=False):
            shown = np.unique(np.linspace(0, len(values) - 1, int(width)).astype(int))
            heights = (high - np.asarray(values)[shown]) / (high - low)
            points = np.stack([left + width * shown / steps, top + height * heights], 1) * _ZOOM
            if len(points) > 1:
                pygame.draw.lines(self._surface, colour, False, points.tolist(), 2 * _ZOOM)
            pygame.draw.circle(self._surface, colour, points[-1].tolist(), 3.5 * _ZOOM)
