"""The tables and figures of a task's run, and the published scores that they are drawn beside."""

import shutil
from pathlib import Path

import pytest

from docs.generators import publishing, scores
from tests.experiments.watching import read_rows
from tests.support import ROOT
from war_env import experiments
from war_env.agents.networks.network import SHIPPED
from war_env.experiments.cli import run as run_command
from war_env.experiments.evaluation.tasks import published, registry
from war_env.experiments.evaluation.tasks.published import REFERENCES, Entry
from war_env.experiments.runs.config.reading import study_names
from war_env.experiments.runs.report.results import StoredResults, read_results
from war_env.experiments.runs.report.score_plots import rungs_plot, scores_plot, steps_plot
from war_env.experiments.runs.report.scores import entries_of

TRAINER = """
import shutil

class Fixed:
    view, deterministic = "table", True

    def __init__(self, highest):
        self.highest = highest

    def act(self, observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(1) if self.highest else masks.argmax(1)

def train(rules, seed, folder, settings):
    for steps in settings.get("checkpoints", ()):
        shutil.copytree(settings["network"], folder / "checkpoints" / str(steps))
    return f"ranked:Fixed:highest={seed % 2}", [(0, 0.0), (settings["steps"], 1.0)]
"""
FLOOR = Entry(task="cards-v1", name="random", role="random", score=(9, 8, 10), games=100, cut=1)
BASELINE = Entry(
    task="cards-v1",
    name="theirs",
    track="scratch",
    budget="small",
    steps=2_000_000,
    config="baselines_cards",
    score=(30, 28, 32),
    rungs=dict.fromkeys(["random", "high_first", "counter"], (30, 25, 35)),
)
CONFIG = {"task": "cards-v1", "trainer": "ranked:train", "seeds": 2, "track": "scratch"}


@pytest.fixture
def own_scores(short_ladders, _in_an_empty_folder, monkeypatch):
    """Published scores that the test may change, with one floor and one baseline."""
    Path("ranked.py").write_text(TRAINER)
    Path("scores").mkdir()
    monkeypatch.setattr(published, "SCORES", Path("scores").absolute())
    published.publish([FLOOR, BASELINE])


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("war_env.experiments.runs.report.page.draw_all", lambda *_: [])


def entries_in(folder):
    return entries_of(StoredResults(read_results(Path(folder))))


def lines_of(name):
    """The cells of a LaTeX table's lines, with a block's heading as a line of one cell."""
    lines = Path(f"out/tables/{name}.tex").read_text().splitlines()
    return [line.removesuffix(r" \\").split(" & ") for line in lines if line.endswith(r" \\")]


@pytest.mark.parametrize("task", registry.latest_tasks(), ids=lambda task: task.id)
def test_each_task_ships_its_floors_and_its_ceiling(task):
    found = {entry.role: entry for entry in published.references(task.id)}
    assert list(found) == list(REFERENCES), f"run docs/refresh.py floors {task.name}"
    *floors, ceiling = (entry.score.value for entry in found.values())
    assert ceiling < min(floors) if task.is_exact else ceiling > max(floors)
    assert all(list(own.rungs) == [rung.opponent for rung in task.ladder] for own in found.values())


def test_the_shipped_floors_are_those_that_the_tasks_give():
    floor = published.references("secret_small-v1")[0]
    assert experiments.evaluate(floor.name, floor.task).score == pytest.approx(floor.score, 1e-5)
    floor, task = published.references("memory-v1")[1], experiments.task("memory-v1")
    first = experiments.compare("classic", [floor.name, "random"], task.ladder[0].games, task.seed)
    assert 100 * first.matches[0].win_rate.value == pytest.approx(floor.rungs["random"].value)


def test_each_published_method_has_a_track_and_a_shipped_config():
    entries = [own for path in published.SCORES.iterdir() for own in published.read_scores(path)]
    methods = [entry for entry in entries if entry.role not in REFERENCES]
    assert {entry.task for entry in entries} <= {task.id for task in registry.TASKS}
    assert {entry.track for entry in methods} == {"scratch", "open"}
    assert {entry.config for entry in methods} <= {*study_names()}


def test_published_scores_of_format_1_open():
    *_, entry = published.read_scores(ROOT / "tests" / "stored" / "scores_1" / "classic-v1.json")
    assert (entry.task, entry.budget, entry.score.low) == ("classic-v1", "large", 52.9455)
    assert (entry.rungs["master"].value, entry.curve[-1][0]) == (0, entry.steps)


@pytest.mark.usefixtures("own_scores")
def test_evaluate_shows_the_floors_where_there_are_any():
    found = experiments.evaluate("high_first", "cards-v1", quick=True)
    assert "random (floor: random play)  9.0 (8.0-10.0)    100    1" in str(found)
    assert found.to_dict()["floors_and_ceiling"]["random"]["score"] == FLOOR.score
    assert "floor" not in str(experiments.evaluate("high_first", "memory", quick=True)).lower()


@pytest.mark.usefixtures("own_scores", "no_plots")
def test_a_table_ranks_each_track_and_budget_apart_and_ends_with_the_floors():
    cases = [{"name": "mine"}, {"name": "long", "budget": "large"}, {"name": "x", "track": "open"}]
    experiments.run(
        CONFIG | {"cases": cases, "agents": ["ranked:Fixed:highest=1"]}, "out", workers=1
    )
    names = [line[0].rpartition("emph{")[2].rstrip("}") for line in lines_of("scores_on_cards_v1")]
    given = "ranked:Fixed:highest=1"
    assert names[1:] == [
        *("From scratch, budget of 100M steps", "long"),
        *("From scratch, budget of 2M steps", "mine", "theirs (published)"),
        *("From scratch, steps unverified", given),
        *("Open track, budget of 2M steps", "x"),
        *("Open track, steps unverified", given),
        *("Floors and ceiling", "random (floor: random play)"),
    ]
    page = Path("out/report.html").read_text()
    assert page.count(">Floors and ceiling</th>") == 2
    assert ">learner<" not in page
    assert not any(word in page for word in ("picture", "plots/", "bars", "<img"))


@pytest.mark.usefixtures("own_scores", "no_plots")
def test_the_suite_gives_a_row_for_the_users_method_and_a_column_for_each_task():
    tasks = [task.id for task in registry.latest_tasks()]
    keys = {"trainer": "ranked:train", "track": "scratch", "method": "R&D_1", "seeds": 1}
    assert [own["task"] for own in experiments.dry_run("suite", overrides=keys)["work"]] == tasks
    some = {"sweep.task": ["cards-v1", "transfer"], "quick": True, "fresh_seed": 5}
    results = experiments.run("suite", "out", overrides=keys | some, workers=1)
    header, _, own, fresh, theirs, _, floor = lines_of("scores")
    assert header == ["method", "cards-v1", "transfer-v1"]
    for line, measure in ((own, "score"), (fresh, "fresh_score")):
        values = [float(row["value"]) for row in read_rows(results) if row["measure"] == measure]
        assert [cell.split()[0] for cell in line[1:]] == [f"{value:.1f}" for value in values]
    assert (own[0], fresh[0]) == (r"R\&D\_1", r"R\&D\_1, on fresh deals")
    assert own[1].endswith(", quick")
    assert theirs == ["theirs (published)", "30.0 (28.0--32.0)", ""]
    assert floor == ["floor: random play", "9.0 (8.0--10.0)", ""]


@pytest.mark.usefixtures("own_scores", "no_plots")
def test_the_table_for_a_paper_has_the_baselines_of_its_track_at_every_budget():
    published.publish([BASELINE.model_copy(update={"name": "taught", "track": "open"})])
    experiments.run(CONFIG | {"budget": "large", "method": "mine", "quick": True}, "out", workers=1)
    names = [line[0] for line in lines_of("scores") if len(line) > 1]
    assert names == ["method", "mine", "theirs (published)", "floor: random play"]


@pytest.mark.usefixtures("own_scores")
def test_the_figures_show_the_scores_of_methods_checkpoints_and_rungs_beside_the_floors():
    training = {
        "checkpoints": [500, 1000],
        "network": str(shutil.copytree(SHIPPED / "classic", "n")),
    }
    keys = {"task": "classic", "training": training}
    published.publish(own.model_copy(update={"task": "classic-v1"}) for own in (FLOOR, BASELINE))
    experiments.run(CONFIG | keys, "out", workers=1)
    drawn = {path.stem for path in Path("out/plots").iterdir()}
    assert drawn == {"scores", "score_by_steps", "rungs", "learning_curves"}
    assert Path("out/report.html").read_text().count("<img") == len(drawn)

    entries = [*entries_in("out"), *published.published("classic-v1")]
    seeds = [experiments.evaluate(name).score.value for name in ("low_first", "high_first")]
    quick = experiments.evaluate("n", quick=True).score.value

    def points(figure):
        return [point for line in figure.axes[0].lines for point in line.get_xydata().tolist()]

    xs = [x for x, _ in points(scores_plot(entries))]
    assert all(pytest.approx(x) in xs for x in (*seeds, sum(seeds) / 2, 30, 9))
    expected = [[500, quick], [1000, quick], [2e6, sum(seeds) / 2], [2e6, 30], [0, 9]]
    assert all(pytest.approx(point) in points(steps_plot(entries)) for point in expected)
    assert [2, 30] in points(rungs_plot(entries))
    assert steps_plot([FLOOR, BASELINE]) is None


@pytest.mark.usefixtures("own_scores", "no_plots")
def test_publishing_a_run_replaces_its_method_and_says_whether_the_task_is_open():
    task = experiments.task("cards-v1")
    experiments.run(CONFIG | {"method": "theirs"}, "out", workers=1)
    with pytest.raises(ValueError, match="name the shipped config"):
        publishing.publish_run("out")
    publishing.publish_run("out", "baselines_cards")
    (ran,), (floor, stored) = entries_in("out"), published.published("cards-v1")
    assert (floor, stored.cut, stored.games) == (FLOOR, ran.cut, 2 * 168)
    assert stored.seed_scores == pytest.approx(ran.seed_scores, 1e-5)

    def verdict(*fixed_order):
        order = FLOOR.model_copy(
            update={"role": "fixed order", "score": experiments.Estimate(*fixed_order)}
        )
        return scores.verdict(task, [FLOOR, order, BASELINE])

    assert "open problem" not in verdict(20, 19, 27.9)
    assert "trains for the full 100M steps" in verdict(20, 19, 27.9)
    assert "open problem" in verdict(20, 19, 28.1)
    assert "open problem" in verdict(40, 39, 41)
    assert "open problem" in scores.verdict(task, [FLOOR])


@pytest.mark.usefixtures("own_scores", "no_plots")
def test_the_command_shows_the_scores_and_keeps_standard_output_for_the_paths(capsys):
    Path("mine.toml").write_text('task = "cards-v1"\nagents = ["high_first"]\n')
    run_command.command("mine.toml", Path("out"), workers=1)
    printed = capsys.readouterr()
    assert printed.out.split() == [str(Path("out", own)) for own in ("results.csv", "report.html")]
    assert f"{entries_in('out')[0].score.value:.1f}" in printed.err
    assert "floor: random play" in printed.err
