"""Tables as LaTeX. They need the package booktabs."""

import re

from war_env.experiments.tables import TextTable, one_line

_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # At the start of a row, these would be taken for an argument of the last row's end.
    "[": "{[}",
    "*": "{*}",
}
_MINUS = re.compile(r"(?<![\w)])-(?=\d)")


def escaped(text: str) -> str:
    """Set as it is spelt, whatever it holds."""
    return re.sub("-(?=-)", "-{}", one_line(text).translate(str.maketrans(_ESCAPES)))


def _number(cell: str) -> str:
    return re.sub(r"(?<=\d)-", "--", _MINUS.sub("$-$", escaped(cell)))


def as_latex(table: TextTable) -> str:
    """A tabular alone, to `\\input` into a table of your own. Its title is a comment."""
    words, numbers = table.words, len(table.header) - table.words
    rows = [[*map(escaped, row[:words]), *map(_number, row[words:])] for row in table.rows]
    header, *body = (" & ".join(row) + r" \\" for row in [[*map(escaped, table.header)], *rows])
    # Escaped even there, as TeX reads ^^M as the end of a line.
    lines = [f"% {escaped(table.title)}", rf"\begin{{tabular}}{{{'l' * words}{'r' * numbers}}}"]
    lines += [r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
