"""The docs site. `.ci/run` builds all of it, so these tests build only a few tiny pages."""

import importlib
import re
import runpy
import subprocess
import sys

import pytest

from tests.support import ROOT

BUILD = ROOT / "docs" / "site" / "build.py"
SITE = runpy.run_path(str(BUILD))


def test_every_page_is_in_the_navigation_once():
    navigation = runpy.run_path(str(BUILD.with_name("conf.py")))["NAVIGATION"]
    listed = [ROOT / f"{page}.md" for pages in navigation.values() for page in pages]
    expected = [*ROOT.glob("docs/**/*.md"), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
    assert sorted(listed) == sorted(expected)


def test_the_reference_lists_every_package_that_offers_names():
    folders = [*ROOT.glob("war_env/*/"), ROOT / "agents", ROOT / "experiments"]
    offering = {
        f"war_env.{folder.name}"
        for folder in folders
        if any("__all__" in file.read_text() for file in folder.glob("__init__.py"))
    }
    assert {"war_env.agents", "war_env.casino"} <= offering <= SITE["public_modules"]().keys()


def test_the_reference_describes_every_public_name_and_inherited_methods():
    pages = dict(SITE["reference_pages"]())
    described = re.findall(r"(?m)^\.\. (?:auto\w+|py:data):: (\w+)", "\n".join(pages.values()))
    public = {name for module in pages for name in importlib.import_module(module).__all__}
    assert set(described) == public
    assert described.count("Agent") == 1  # which two modules offer
    assert ".. automethod:: render" in pages["war_env.envs.aec"]


def build_tiny_site(folder, guide):
    """In a process of its own, since Sphinx changes docutils and the logging for good."""
    pytest.importorskip("myst_parser", reason="needs the docs extra")
    files = {"README.md": "# Front\n\n## Limits\n", "tools/run.py": "answer = 42\n"}
    for name, text in (files | guide).items():
        SITE["write"](folder / name, text)
    code = f"""import pathlib, runpy
build, here = runpy.run_path({str(BUILD)!r})["build"], pathlib.Path.cwd()
raise SystemExit(build(here, {{"Guides": ["docs/guide"]}}, here / "out"))"""
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_links_to_the_readme_a_source_file_a_folder_and_data_work_in_the_site(tmp_path):
    links = "[a](../README.md#limits) [b](../tools/run.py) [c](../tools) [d](games.csv)"
    done = build_tiny_site(
        tmp_path, {"docs/guide.md": f"# Guide\n\n{links}", "docs/games.csv": "1"}
    )
    assert done.returncode == 0, done.stderr
    page = tmp_path / "out" / "docs" / "guide.html"
    article = page.read_text(encoding="utf-8").partition("<article")[2].partition("</article>")[0]
    _, readme, *files = re.findall(r'href="([^"]*)"', article)
    source, folder, data = ((page.parent / link).read_text(encoding="utf-8") for link in files)
    assert readme == "../index.html#limits"
    assert "answer" in source
    assert 'href="tools/run.py.html"' in folder
    assert data == "1"


def test_each_broken_link_and_a_page_outside_the_navigation_fail_the_build(tmp_path):
    links = "[a](gone.md) [b](../README.md#nowhere) [c](#not-here) [d](../lost.py) ![e](none.png)"
    pages = {"docs/guide.md": f"# Guide\n\n{links}", "docs/stray.md": "# Stray"}
    done = build_tiny_site(tmp_path, pages)
    assert done.returncode == 1
    for fault in ("gone", "nowhere", "not-here", "lost.py", "none.png", "stray.md"):
        assert fault in done.stderr
