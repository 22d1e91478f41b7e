"""Writes a table between the two HTML comments that mark it in a page."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1]


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def fill(page, name, text):
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    before, _, after = re.split(
        f"(?s)<!-- {name} -->(.*?)<!-- end -->", (DOCS / page).read_text(), maxsplit=1
    )
    (DOCS / page).write_text(f"{before}<!-- {name} -->\n\n{text}\n\n<!-- end -->{after}")
