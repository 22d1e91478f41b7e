"""Formatting of results: estimates, users' names, and tables as text, HTML and LaTeX."""

import dataclasses
import functools
import io
import itertools
import math
import operator
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from war_env.support.checks import printable

if TYPE_CHECKING:
    from war_env.experiments.evaluation.stats.intervals import Estimate

_UNLIMITED_WIDTH = 100_000  # so that rich never cuts or wraps a cell

_HTML = """\
<table>
<thead><tr>{% for name in table.header -%}
<th{% if loop.index <= table.text_columns %} class="word"{% endif %}>{{ name }}</th>
{%- endfor %}</tr></thead>
<tbody>
{% for row in table.rows %}{% if loop.index0 in table.headings -%}
<tr><th class="word" colspan="{{ row | length }}">{{ table.headings[loop.index0] }}</th></tr>
{% endif %}<tr>{% for cell in row -%}
<td{% if loop.index <= table.text_columns %} class="word"{% endif %}>{{ cell }}</td>
{%- endfor %}</tr>
{% endfor %}</tbody>
</table>"""

# tabulate leaves the last five of these unescaped, so it cannot be given users' names.
_LATEX_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # At the start of a row, LaTeX would read these as arguments of the \\ before them.
    "[": "{[}",
    "*": "{*}",
}
_MINUS = re.compile(r"(?<![\w)])-(?=\d)")


def interval_text(estimate: "Estimate", form: str) -> str:
    """Format an estimate as "value (low-high)", with the format spec `form`."""
    value, low, high = estimate
    if math.isnan(value):
        return ""
    if not math.isfinite(high - low):
        return f"{value:{form}}"
    dash = " to " if low < 0 else "-"
    return f"{value:{form}} ({low:{form}}{dash}{high:{form}})"


def percent_text(estimate: "Estimate") -> str:
    """Format an estimate of a share in percent."""
    return interval_text(type(estimate)(*(100 * number for number in estimate)), ".1f")


def one_line(text: str) -> str:
    """Make a user's name or title safe to print within a line."""
    return printable(text).replace("\n", " ")


def display_width(text: str) -> int:
    """Return the number of terminal columns that the text takes."""
    from rich.cells import cell_len

    return cell_len(one_line(text))


def shortened(name: str, columns: int, among: Iterable[str] = ()) -> str:
    """Shorten a name to `columns`, keeping its start and its end.

    If the end would not tell it from the names in `among`, the part that does is kept instead.
    """
    short = whole = one_line(name)
    others = {*map(one_line, among)} - {whole}
    differs = max((_common_prefix_length(whole, other) for other in others), default=0)
    kept = min(len(whole), columns)
    while display_width(short) > columns:
        kept -= 1
        head, rest = kept // 3, kept - kept // 3
        is_hidden = head <= differs < len(whole) - rest
        stop = max(differs + 3, head + rest) if is_hidden else len(whole)
        before, after = ".." if stop - rest > head else "", ".." if stop < len(whole) else ""
        short = whole[:head] + before + whole[stop - rest : stop] + after
    return short


def _common_prefix_length(one: str, other: str) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, one, other)))


@dataclasses.dataclass(frozen=True)
class Table:
    """A table of formatted cells. Every format escapes them, so they may hold users' text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the first columns, aligned left; the others hold numbers
    gap: int = 2  # spaces between the columns of the text format
    # The headings of its blocks, by the index of each one's first row.
    headings: Mapping[int, str] = dataclasses.field(default_factory=dict)

    @property
    def width(self) -> int:
        """The width of the text format, in terminal columns."""
        columns = zip(self.header, *self.rows, strict=True)
        return sum(max(map(display_width, cells)) + self.gap for cells in columns) - self.gap

    def with_column(self, name: str, cells: Iterable[str]) -> "Table":
        """Return a copy with one more column on the right."""
        rows = [[*row, cell] for row, cell in zip(self.rows, cells, strict=True)]
        return dataclasses.replace(self, header=[*self.header, name], rows=rows)

    def to_text(self, for_stdout: bool = False) -> str:
        """Return the title and aligned columns. `for_stdout` suits its styles and its encoding."""
        from rich import box, console, table

        output = console.Console(
            file=None if for_stdout else io.StringIO(),
            color_system="auto" if for_stdout and not os.environ.get("NO_COLOR") else None,
            width=_UNLIMITED_WIDTH,
            force_jupyter=False,
            markup=False,
            highlight=False,
            emoji=False,
        )
        padding = (0, 0, 0, self.gap - 1)
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
        for index, name in enumerate(self.header):
            is_text = index < self.text_columns
            grid.add_column(one_line(name), justify="left" if is_text else "right", no_wrap=True)
        for index, row in enumerate(self.rows):
            if index in self.headings:
                grid.add_row(f"{one_line(self.headings[index])}:", style="italic")
            grid.add_row(*map(one_line, row))
        with output.capture() as captured:
            output.print(printable(self.title), style="bold")
            output.print(grid)
        return "\n".join(line.rstrip() for line in captured.get().splitlines())

    def to_html(self) -> str:
        """Return a <table> element without the title. Text cells have the class "word"."""
        return str(_html_template().render(table=self))

    def to_latex(self) -> str:
        """Return a tabular that needs the package booktabs. The title is a comment above it."""
        texts, numbers = self.text_columns, len(self.header) - self.text_columns
        rows = [[*map(_latex_text, r[:texts]), *map(_latex_number, r[texts:])] for r in self.rows]
        body = []
        for index, row in enumerate(rows):
            if index in self.headings:
                heading = _latex_text(self.headings[index])
                body += [r"\midrule"] if index else []
                body.append(rf"\multicolumn{{{len(row)}}}{{l}}{{\emph{{{heading}}}}} \\")
            body.append(" & ".join(row) + r" \\")
        lines = [
            f"% {_latex_text(self.title)}",  # escaped, since TeX reads ^^M as the end of a line
            rf"\begin{{tabular}}{{{'l' * texts}{'r' * numbers}}}",
            r"\toprule",
            " & ".join(map(_latex_text, self.header)) + r" \\",
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"


@functools.cache
def _html_template() -> Any:
    import jinja2

    return jinja2.Template(_HTML, autoescape=True)


def _latex_text(text: str) -> str:
    """Escape text so that LaTeX sets it literally, and joins no hyphens into a dash."""
    return re.sub("-(?=-)", "-{}", one_line(text).translate(str.maketrans(_LATEX_ESCAPES)))


def _latex_number(cell: str) -> str:
    """Escape a number, with a true minus sign, and an en dash in a range."""
    return re.sub(r"(?<=\d)-", "--", _MINUS.sub("$-$", _latex_text(cell)))


Block = Table | str  # a part of a command's output: a table, or a line of text


def blocks_text(blocks: Iterable[Block], for_stdout: bool = False) -> str:
    """Join tables and lines into one text. `for_stdout` is as for `Table.to_text`."""
    return "\n".join(each if isinstance(each, str) else each.to_text(for_stdout) for each in blocks)


def print_blocks(*blocks: Block) -> None:
    """Print tables and lines to standard output."""
    # With print, since rich would turn a closed pipe into an exit of its own.
    print(blocks_text(blocks, for_stdout=True))


def json_ready(data: Any) -> Any:
    """Convert estimates to dicts, and NaN and infinities to None, at any depth."""
    # Here, since it imports numpy, which help does without.
    from war_env.experiments.evaluation.stats.intervals import Estimate

    if isinstance(data, Estimate):
        data = data._asdict()
    if isinstance(data, dict):
        return {key: json_ready(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [json_ready(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
