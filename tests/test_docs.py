import re
import subprocess
import sys

import nbformat
import pytest

from docs.generators.reference import reference_tables, speeds_tables
from docs.generators.scores import scores_tables
from docs.generators.tutorial import tutorial_notebook
from tests.support import ROOT, python
from war_env import __version__, experiments

PAGES = {
    str(path.relative_to(ROOT)): path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}


def blocks(page, language):
    return re.findall(f"(?ms)^```{language}\n(.*?)^```", PAGES[page].read_text())


WITH_PYTHON = {page for page in PAGES if blocks(page, "python")} - {"docs/tutorial.md"}


@pytest.mark.parametrize("page", sorted(WITH_PYTHON))
def test_the_python_of_a_page_runs_from_top_to_bottom(page):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), names)
    assert names.keys() - {"__builtins__"}


def test_the_notebook_follows_the_tutorial():
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", 4)
    nbformat.validate(notebook)
    made = tutorial_notebook()
    assert notebook.cells == made.cells, "run docs/refresh.py notebook"
    code = [f"{cell.source}\n" for cell in notebook.cells if cell.cell_type == "code"]
    assert code == blocks("docs/tutorial.md", "python")


def test_the_notebook_prints_what_the_tutorial_shows_and_trains_a_good_agent(capsys):
    names = {}
    for cell in nbformat.read(ROOT / "docs" / "tutorial.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(compile(cell.source, cell.id, "exec"), names)
    printed = capsys.readouterr().out
    shown = "".join(blocks("docs/tutorial.md", "text")).splitlines()
    lines = [line.split() for line in printed.splitlines()]
    assert shown
    assert not [line for line in shown if line.split() not in lines]
    matches = {(match.agent, match.against): match for match in names["comparison"].matches}
    assert matches["runs/first", "random"].win_rate.low > 0.7
    assert 15 < float(re.search(r"Score on classic-v1: ([\d.]+)", printed)[1]) < 35


def test_the_sample_config_is_valid(tmp_path):
    (tmp_path / "mine.toml").write_text(blocks("docs/experiments.md", "toml")[0])
    assert len(experiments.dry_run("mine.toml")["work"]) == 6


def test_the_worked_example_of_an_agent_plays():
    names = {}
    exec(blocks("CONTRIBUTING.md", "python")[0] + "import war_env", names)
    assert names["Middle"]().decide(names["war_env"].Game(deal=[[3, 9, 13], [3, 5, 7]])) == 7


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if heading:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert heading in anchors


def test_the_citation_has_the_version_of_the_package():
    in_cff = re.findall(r"(?m)^version: (.*)", (ROOT / "CITATION.cff").read_text())
    in_bibtex = re.findall(r"version = \{(.*)\}", "".join(blocks("README.md", "bibtex")))
    assert in_cff == in_bibtex == [__version__]


def test_the_files_that_the_architecture_names_exist():
    tops = ("war_env", "agents", "experiments", "tests", "docs")
    paths = [str(path) for top in tops for path in (ROOT / top).rglob("*.py")]
    pages = ("docs/architecture.md", "docs/solving.md", "CONTRIBUTING.md")
    text = "".join(PAGES[page].read_text() for page in pages)
    named = set(re.findall(r"\w[\w/]*\.py\b", text))
    missing = {name for name in named if not any(path.endswith(f"/{name}") for path in paths)}
    assert missing == {"agents/middle.py"}  # which the reader is to write


@pytest.mark.parametrize("tables", [reference_tables, scores_tables, speeds_tables])
def test_the_generated_tables_follow_the_code_and_the_published_scores(tables):
    for page, name, text in tables():
        written = (ROOT / "docs" / page).read_text()
        assert f"<!-- {name} -->\n\n{text}\n\n<!-- end -->" in written, (
            f"run docs/refresh.py {tables.__name__.removesuffix('_tables')}"
        )


def test_cfr_drives_exploitability_toward_zero():
    lines = python((ROOT / "docs" / "examples" / "openspiel_cfr.py").read_text()).splitlines()
    uniform, *_, last = (float(line.split()[-1]) for line in lines)
    assert uniform > 0.1
    assert 0 <= last < 0.005


@pytest.mark.parametrize(
    ("script", "options", "agent"),
    [
        ("compare_agents.py", ["--games", "20"], "ThriftyAgent"),
        ("train_agent.py", ["--preset", "mini", "--steps", "1"], "runs/my_agent"),
    ],
)
def test_the_scripts_to_copy_print_a_comparison(script, options, agent):
    shown = subprocess.check_output(
        [sys.executable, ROOT / "experiments" / script, *options], text=True
    )
    assert re.search(f"\\d +{agent} +-?\\d", shown)


def test_the_script_that_runs_a_study_prints_each_point():
    script = ROOT / "experiments" / "run_study.py"
    shown = subprocess.check_output([sys.executable, script, "--games", "20"], text=True)
    assert re.findall(r"face_down=(\d): won .* of 20 games", shown) == ["0", "1", "3"]


def test_the_script_that_scores_an_agent_prints_its_score():
    script = ROOT / "experiments" / "score_agent.py"
    shown = subprocess.check_output([sys.executable, script, "random", "--quick"], text=True)
    assert re.match(r"against random: won .* of 200 games", shown)
    assert shown.splitlines()[-1].startswith("classic-v1 (quick): ")
