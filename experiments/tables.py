"""Numbers and tables as text."""

import io
import itertools
import math
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from war_env.support.checks import printable

if TYPE_CHECKING:
    from war_env.experiments.stats.intervals import Estimate

_WIDE_ENOUGH = 100_000


def interval_text(estimate: "Estimate", form: str) -> str:
    value, low, high = estimate
    if math.isnan(value):
        return ""
    if not math.isfinite(high - low):
        return f"{value:{form}}"
    dash = " to " if low < 0 else "-"
    return f"{value:{form}} ({low:{form}}{dash}{high:{form}})"


def percent_text(estimate: "Estimate") -> str:
    return interval_text(type(estimate)(*(100 * number for number in estimate)), ".1f")


def one_line(text: str) -> str:
    """A user's name or title, safe to print within a line."""
    return printable(text).replace("\n", " ")


def columns_of(text: str) -> int:
    """How much of a terminal's line it takes."""
    from rich.cells import cell_len

    return cell_len(one_line(text))


def shortened(name: str, columns: int, among: Iterable[str] = ()) -> str:
    """Its start, and its end or else the part that tells it from those that it is `among`."""
    short = whole = one_line(name)
    others = {*map(one_line, among)} - {whole}
    differs = max((_shared_start(whole, other) for other in others), default=0)
    kept = min(len(whole), columns)
    while columns_of(short) > columns:
        kept -= 1
        head, rest = kept // 3, kept - kept // 3
        is_hidden = head <= differs < len(whole) - rest
        stop = max(differs + 3, head + rest) if is_hidden else len(whole)
        short = whole[:head] + ".." * (stop - rest > head) + whole[stop - rest : stop]
        short += ".." * (stop < len(whole))
    return short


def _shared_start(one: str, other: str) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, one, other)))


class TextTable(NamedTuple):
    """The first `words` columns are text and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int
    gap: int = 2  # between columns, in a terminal

    @property
    def width(self) -> int:
        columns = zip(self.header, *self.rows, strict=True)
        return sum(max(map(columns_of, cells)) + self.gap for cells in columns) - self.gap


def print_table(
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    words: int,
    file: Any = None,
    gap: int = 2,
) -> None:
    """The first `words` columns are text and the rest numbers. No cell is ever cut or wrapped."""
    from rich import box, console, table

    styles: Any = None if file is not None or os.environ.get("NO_COLOR") else "auto"
    verbatim: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
    output = console.Console(
        file=file, width=_WIDE_ENOUGH, color_system=styles, force_jupyter=False, **verbatim
    )
    padding = (0, 0, 0, gap - 1)
    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
    for place, name in enumerate(header):
        grid.add_column(one_line(name), justify="left" if place < words else "right", no_wrap=True)
    for row in rows:
        grid.add_row(*map(one_line, row))
    # Printed as a string, since rich would turn a closed pipe into an exit of its own.
    with output.capture() as captured:
        output.print(printable(title), style="bold")
        output.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), file=file)


def printed(show: Callable[[Any, Any], None], result: Any) -> str:
    """What `show(result, file)` prints."""
    text = io.StringIO()
    show(result, text)
    return text.getvalue().rstrip()


def json_ready(data: Any) -> Any:
    """With estimates as objects, and null for the bounds that JSON has no number for."""
    from war_env.experiments.stats.intervals import Estimate  # and numpy, which help does without

    if isinstance(data, Estimate):
        data = data._asdict()
    if isinstance(data, dict):
        return {key: json_ready(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [json_ready(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
