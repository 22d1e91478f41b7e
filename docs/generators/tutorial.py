"""Makes the tutorial's notebook from its page."""

import re

import nbformat.v4

from .pages import DOCS


def tutorial_notebook():
    """The tutorial with a code cell for each block of Python. It needs no file beside it."""
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^!\[.*\n\n| You can also \[download.*", "", text)
    cells = []
    for index, part in enumerate(re.split(r"(?ms)^```python\n(.*?)^```", text)):
        if index % 2:
            cells.append(nbformat.v4.new_code_cell(part.strip(), id=f"cell-{index}"))
        else:
            part = re.sub(r"(?s)\A\s*```text.*?```", "", part)  # the cell above prints this
            part = re.sub(r"\[([^]]*)\]\(([^)#]*)[^)]*\)", r"\1 (`docs/\2`)", part)
            cells.append(nbformat.v4.new_markdown_cell(part.strip(), id=f"cell-{index}"))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def notebook():
    nbformat.write(tutorial_notebook(), DOCS / "tutorial.ipynb")
