"""Sphinx's settings for the docs site, which build.py builds."""

import re
from importlib import metadata

# The sidebar. The README is the front page, and every other page must be listed here.
NAVIGATION = {
    "Tutorial": ["docs/tutorial"],
    "Guides": [
        "docs/envs/war",
        "docs/envs/jax",
        "docs/envs/casino",
        "docs/games",
        "docs/agents",
        "docs/training",
        "docs/integrations",
        "docs/tasks",
        "docs/memory",
        "docs/experiments",
        "docs/trainers",
        "docs/solving",
        "docs/game_theory",
        "docs/playing",
    ],
    "Reference": [
        "docs/glossary",
        "docs/rules",
        "docs/observation",
        "docs/api",
        "docs/formats",
    ],
    "Results": [
        "docs/scores",
        "docs/baselines",
        "docs/ladders",
        "docs/strength",
        "docs/studies",
        "docs/benchmarks",
    ],
    "Project": ["docs/architecture", "CONTRIBUTING", "CHANGELOG"],
}

project = "war-env"
release = metadata.version(project)
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
]

myst_heading_anchors = 4  # the same anchors as on a git host
highlight_language = "none"
smartquotes_action = "D"  # dashes only, since a docstring's quotes are Python's

add_module_names = False
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # spelled out, the unions hide the arguments
autosummary_generate = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False  # so that "low, high: ..." stays one entry
python_maximum_signature_line_length = 80
suppress_warnings = ["ref.python"]  # two modules may each have a class of one name
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["static"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False
html_domain_indices = html_use_index = False  # the search finds every name
copybutton_exclude = ".gp, .go"  # the prompts and the output of an example


def _as_rst(found):
    code = found[1]
    if re.fullmatch(r"[A-Z]\w+", code):
        return f":py:class:`.{code}`\\ "
    return f":py:obj:`{code}`\\ " if re.fullmatch(r"war_env[\w.]+", code) else f"``{code}``\\ "


def _convert_backticks(app, what, name, thing, options, lines):
    """Docstrings write `code` as Markdown does. The name of a class or module becomes a link."""
    lines[:] = [re.sub(r"`([^`]+)`", _as_rst, line) for line in lines]


def _mark_lists(app, what, name, thing, options, lines):
    """If an argument's first line ends in a colon, the lines under it are the items of a list."""

    def as_list(found):
        items = re.sub(r"(?m)^ {8}( *)", lambda own: " " * 8 + ("  " if own[1] else "- "), found[2])
        return f"{found[1]}\n{items}"

    text = re.sub(r"(?m)^( {4}[\w*]+: .*:\n)((?: {8}.*\n)+)", as_list, "\n".join(lines) + "\n")
    lines[:] = text.splitlines()


def _span_headings(app, doctree):
    """Markdown cannot join cells. A row with only a bold first cell spans all columns."""
    from docutils import nodes  # the tests read NAVIGATION without the `docs` extra

    for row in doctree.findall(nodes.row):
        first, *others = row.children
        if first.next_node(nodes.strong) and not any(cell.astext() for cell in others):
            first["morecols"] = len(others)
            del row[1:]


def setup(app):
    app.connect("doctree-read", _span_headings)
    app.connect("autodoc-process-docstring", _mark_lists, priority=400)  # before napoleon
    app.connect("autodoc-process-docstring", _convert_backticks)
