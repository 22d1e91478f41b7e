"""What tells lines apart. Colours are Okabe and Ito's; lines also differ in marker or dash."""

from typing import Any

from matplotlib.figure import Figure

from war_env.support.checks import printable

_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "osD^vPX*"
_DASHES = ["-", "--", ":", "-."]
MOST_LINES = 14


def short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= 48 else f"{name[:12]}...{name[-33:]}"


def look(place: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[place % len(_COLOURS)],
        "linestyle": _DASHES[place // len(_COLOURS) % 4],
    }


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    figure.legend(handles.values(), list(map(short, handles)), loc="outside right upper")
