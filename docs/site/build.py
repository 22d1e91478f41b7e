"""Builds the docs site in build/site, and fails at any warning. It needs the `docs` extra.

The pages are plain Markdown whose links work on a git host. So they are first copied to a
scratch folder, together with what those links need in a site: a page for each source file that
they point to, the API reference, and the navigation.
"""

import argparse
import importlib
import inspect
import os
import re
import runpy
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

SITE = Path(__file__).resolve().parent
ROOT = SITE.parents[1]
FRONT_PAGE, API_PAGE = Path("README.md"), Path("docs/api.md")
# Files with these suffixes are shown as pages. Any other is a picture or a download.
LANGUAGES = {".py": "python", ".pyi": "python", ".toml": "toml", ".yml": "yaml", ".cff": "yaml"}
LANGUAGES |= {".sh": "sh", ".c": "c", "": "text"}
LINK_TARGET = re.compile(r"(?<=\]\()[^)#\s]+")
INTERVAL = re.compile(r"\(-?[\d.]+(?:-| to )-?[\d.]+\)(?=[^`\n]*\|)")  # in a table's cell
MODULE_ROW = re.compile(r"(?m)^\| \[`(war_env[\w.]*)`\]\([^)]*\) \| (.*) \|$")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def toctree(pages, caption=""):
    lines = ["```{toctree}", ":hidden:", *([f":caption: {caption}"] if caption else []), ""]
    return "\n".join(["", *lines, *pages, "```", ""])


def public_modules():
    """The name of each, with a sentence on what it holds."""
    return dict(MODULE_ROW.findall((ROOT / API_PAGE).read_text(encoding="utf-8")))


def documented_members(kind):
    """The public methods and properties that a class has from our code, with their docstrings."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("war_env")]
    names = [
        name
        for base in ours
        for name, member in vars(base).items()
        if not name.startswith("_") and hasattr(member, "__get__") and getattr(kind, name).__doc__
    ]
    return [name for name in dict.fromkeys(names) if name not in getattr(kind, "_fields", ())]


def reference_entry(name, thing):
    if inspect.isclass(thing):
        members = documented_members(thing)
        methods = ["autoproperty", "automethod"]
        return f".. autoclass:: {name}\n" + "".join(
            f"\n   .. {methods[callable(getattr(thing, member))]}:: {member}\n"
            for member in members
        )
    if callable(thing):
        return f".. autofunction:: {name}\n"
    if isinstance(thing, Mapping):
        keys = ", ".join(f"``{key}``" for key in thing)
        return f".. py:data:: {name}\n\n   A mapping with the keys {keys}.\n"
    return f".. py:data:: {name}\n   :value: {thing!r}\n"


def reference_pages():
    """The reStructuredText of each public module, by its name."""
    homes = {}  # a name that two modules offer is described in the first
    for module_name, about in public_modules().items():
        module, listed, entries = importlib.import_module(module_name), [], []
        for name in sorted(module.__all__, key=str.lower):
            thing, full_name = getattr(module, name), f"{module_name}.{name}"
            home = homes.setdefault((name, id(thing)), full_name)
            if callable(thing):
                listed.append(f"   ~{home}")
            if home == full_name:
                entries.append(reference_entry(name, thing))
        summary = [".. autosummary::", "   :nosignatures:", "", *listed] if len(listed) > 1 else []
        lines = [module_name, "=" * len(module_name), "", about.replace("`", "``"), "", *summary]
        yield module_name, "\n".join([*lines, "", f".. module:: {module_name}", "", *entries])


def stage_source(path, root, stage):
    """Write the page that shows a source file, or lists a folder."""
    if (root / path).is_dir():
        files = sorted(file for file in (root / path).glob("[!_.]*.*") if file.is_file())
        body = "\n".join(f"- [{file.name}]({path.name}/{file.name})" for file in files)
        body = stage_links(body, path.parent, root, stage)
    else:
        code = (root / path).read_text(encoding="utf-8")
        body = f"~~~~~~{LANGUAGES[path.suffix]}\n{code}~~~~~~"
    header = f"---\norphan: true\nnosearch: true\n---\n\n# `{path.as_posix()}`"
    write(stage / f"{path}.md", f"{header}\n\n{body}\n")


def stage_links(text, folder, root, stage):
    """Stage what the links of a page in `folder` lead to, and return its text for the site."""

    def staged(found):
        target = found[0]
        path = Path(os.path.normpath(folder / target))
        if path == FRONT_PAGE:
            return target.replace(FRONT_PAGE.name, "index.md")
        if path.suffix == ".md" or path.parts[:1] in [(), ("..",)] or not (root / path).exists():
            return target  # Sphinx resolves it, or reports it
        if path.suffix in LANGUAGES:
            stage_source(path, root, stage)
            return f"{target.rstrip('/')}.md"
        (stage / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / path, stage / path)
        return target

    return LINK_TARGET.sub(staged, text)


def stage_pages(root, stage, navigation):
    listed = [root / f"{page}.md" for pages in navigation.values() for page in pages]
    for file in {root / FRONT_PAGE, *root.glob("docs/**/*.md"), *filter(Path.exists, listed)}:
        page, text = file.relative_to(root), file.read_text(encoding="utf-8")
        if page == API_PAGE:
            for module, reference in reference_pages():
                write(stage / "docs" / "api" / f"{module}.rst", reference)
            text = MODULE_ROW.sub(r"| [`\1`](api/\1.rst) | \2 |", text)
            text += toctree(f"api/{module}" for module in public_modules())
        text = stage_links(text, page.parent, root, stage)
        text = INTERVAL.sub(r'<span class="interval">\g<0></span>', text)
        if page == FRONT_PAGE:
            page = Path("index.md")
            text += "".join(toctree(pages, caption) for caption, pages in navigation.items())
        write(stage / page, text)


def build(root, navigation, out):
    """Returns Sphinx's exit status."""
    from sphinx.cmd.build import build_main

    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "pages")
        stage_pages(root, stage, navigation)
        folders = ["--conf-dir", SITE, "--doctree-dir", Path(scratch, "doctrees"), stage, out]
        return build_main(["--quiet", "--fail-on-warning", *map(str, folders)])


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    out = ROOT / "build" / "site"
    shutil.rmtree(out, ignore_errors=True)  # Sphinx would leave the pages that have since gone
    if build(ROOT, runpy.run_path(str(SITE / "conf.py"))["NAVIGATION"], out):
        sys.exit("The site has faults. A page that is in no toctree is missing from NAVIGATION.")
    print(f"Open {out / 'index.html'}")
