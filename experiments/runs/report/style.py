"""The style of all plots, whatever the user's rcParams, and fonts for any script."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from war_env.support import checks
from war_env.support.checks import printable

_FONT = "DejaVu Sans"  # comes with matplotlib
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a `$` in a user's name is text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "war-env",  # else its ids are random
    "pdf.fonttype": 42,  # many journals refuse the default, Type 3
}
# Without dates, so that the same results give the same files.
_VECTOR = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None, "Creator": None}}
VECTOR_FORMATS = tuple(_VECTOR)

Render = Callable[[Figure, Sequence[str]], dict[str, bytes]]
# The palette of Okabe and Ito, which people with colour blindness can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "osD^vPX*"
_LINE_STYLES = ["-", "--", ":", "-."]
MAX_LINES = 14
NOTABLE_CUT_RATE = 0.01  # from this share on, cut games are plotted too


@contextlib.contextmanager
def plot_style() -> Iterator[Render]:
    """Set our style for the figures that are made within this context.

    Yields `render(figure, formats)`, which returns the bytes of "png" and of each of `formats`.
    """
    all_missing: set[str] = set()

    def render(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
        texts = figure.findobj(Text)
        for text in texts:
            text.set_text(checks.printable(text.get_text()))
        families, missing = _fonts_for(frozenset("".join(text.get_text() for text in texts)))
        all_missing.update(missing)
        for text in texts:
            text.set_fontfamily(families)
        figure.set_dpi(110)
        image = io.BytesIO()
        # Not savefig, which draws it twice.
        FigureCanvasAgg(figure).print_png(image, metadata={"Software": None})
        made = {"png": image.getvalue()}
        figure.set_layout_engine("none")  # keep the layout of the PNG
        for name in formats:
            figure.savefig(image := io.BytesIO(), format=name, metadata=_VECTOR[name])
            made[name] = image.getvalue()
        return made

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s)Glyph \d+ .*missing from|Matplotlib currently does")
        yield render
    if all_missing:
        warnings.warn(
            f"no installed font has {''.join(sorted(all_missing)[:20])}, so the plots show boxes "
            "there; install one that has, such as Noto Sans CJK, and draw them again",
            checks.WarWarning,
            stacklevel=3,
        )


def _fonts_for(characters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Return the font families that the characters need, and the characters that none has."""
    missing = characters - {"\n"}
    missing -= _covered(font_manager.findfont(_FONT), missing)
    others, missing = _fallbacks(missing) if missing else ((), missing)
    return [_FONT, *others], missing


@cache
def _fallbacks(missing: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Pick installed fonts greedily, each time the one that has most of the missing characters."""
    manager = font_manager.fontManager
    # matplotlib's own list is made once, and lacks what was installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    # The font of last resort has a box for every character.
    covers = {
        font.name: _covered(font.fname, missing)
        for font in sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name))
        if font.style == "normal" and font.weight in (400, 500) and "Last" not in font.name
    }
    families = []
    while (
        covers
        and covers[best := max(covers, key=lambda name: len(covers[name] & missing))] & missing
    ):
        families.append(best)
        missing -= covers[best]
    return tuple(families), missing


def _covered(path: str, characters: frozenset[str]) -> frozenset[str]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):  # removed, or made of bitmaps
        return frozenset()
    return frozenset(each for each in characters if font.get_char_index(ord(each)))


def short_label(name: str) -> str:
    """Escape a name and shorten it to fit a legend or an axis."""
    name = printable(name)
    return name if len(name) <= 48 else f"{name[:12]}...{name[-33:]}"


def line_style(index: int) -> dict[str, Any]:
    """Return the colour and the dashes of a plot's line number `index`."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _LINE_STYLES[index // len(_COLOURS) % 4],
    }


def error_bars(values: Any, lows: Any, highs: Any) -> Any:
    """Return the distances to the intervals' ends, as `errorbar` takes them; 0 where unknown."""
    return abs(np.nan_to_num(np.array([lows, highs]) - values))


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    figure.legend(handles.values(), list(map(short_label, handles)), loc="outside right upper")
