"""What a report opens with, and its files for a paper."""

import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from war_env import experiments
from war_env.experiments.evaluation.tables import Table
from war_env.experiments.runs.report import heat_map
from war_env.experiments.runs.report.results import StoredResults
from war_env.experiments.runs.report.sweep_plots import sweep_plot
from war_env.experiments.runs.report.training_plots import (
    learning_curves,
    mean_and_band,
    training_runs,
)


def stored(folder):
    return StoredResults(json.loads(Path(folder, "results.json").read_text()))


def test_the_ranking_and_pictures_come_first_and_show_cut_games(monkeypatch):
    cells, outline = [], heat_map._outline
    monkeypatch.setattr(heat_map, "_outline", lambda cell: cells.append(cell) or outline(cell))
    config = {"agents": ["low_first", "counter"], "against": ["own_last"]}
    rows = list(csv.DictReader(experiments.run(config, "out").read_text().splitlines()))
    page = Path("out/report.html").read_text()
    assert page.index("Ranking") < page.index("<img") < page.index("Match-ups")
    assert re.search(
        r"1 & counter & 0.27 .* & 0.5 & 72.5", Path("out/tables/ranking.tex").read_text()
    )
    assert (0.265, "27-1-72") in cells
    for table in ("ranking", "match_ups", "ratings", "differences_on_the_same_deals"):
        header = Path(f"out/tables/{table}.tex").read_text().splitlines()[3]
        assert "cut" in header
        assert "payoff" in header
    found = {row["measure"]: row for row in rows if row["agent"] == "low_first minus counter"}
    lead = found["payoff_difference"]
    assert float(lead["low"]) < float(lead["value"]) == -0.21 < float(lead["high"]) < -0.15
    assert found["cut_difference"]["value"] == "-1450"


def test_plots_also_come_as_svg_and_pdf():
    case = {"name": "<b>$x$", "ranks": 3}
    experiments.run({"kind": "statistics", "preset": "mini", "cases": [case], "games": 9}, "out")
    experiments.write_report("out")
    assert ElementTree.parse("out/plots/battles_0.svg").getroot().tag.endswith("svg")
    assert Path("out/plots/battles_0.pdf").read_bytes().startswith(b"%PDF")
    assert b"Type3" not in Path("out/plots/battles_0.pdf").read_bytes()
    Path("out/plots/battles_0.pdf").unlink()
    experiments.run("out", "out")  # which keeps them up to date once they are there
    assert Path("out/plots/battles_0.pdf").is_file()


def test_users_text_stays_text_in_latex():
    name = "[a_b] & 5% #1 $x^2$ {~} \\input{/x} --\n<|>"
    text = Table("^^M\\bye", [name, "n"], [[name, "-0.5 (0.1-0.2)"]]).to_latex()
    commands = set(re.findall(r"\\([a-z]+)", text.replace("\\\\\n", "")))
    assert {each for each in commands if not each.startswith("text")} == {
        *("begin", "end", "toprule", "midrule", "bottomrule")
    }
    row = text.splitlines()[5]
    assert row.startswith(r"{[}a\_b] \& 5\% \#1 \$x\textasciicircum{}2\$ \{")
    assert row.endswith(r" & $-$0.5 (0.1--0.2) \\")
    assert "^" not in text


def test_latex_escapes_the_characters_that_tabulate_leaves():
    rows = Table("", ["name"], [["[a"], ["*b"], ['|"`']]).to_latex().splitlines()[5:8]
    assert rows == [r"{[}a \\", r"{*}b \\", r"\textbar{}\texttt{\char34}\textasciigrave{} \\"]


def test_users_text_stays_text_in_html():
    html = Table("", ["<i>", "n"], [["<script>", "1 & 2"]]).to_html()
    assert '<tr><th class="word">&lt;i&gt;</th><th>n</th></tr>' in html
    assert '<tr><td class="word">&lt;script&gt;</td><td>1 &amp; 2</td></tr>' in html


def test_seeds_that_report_at_different_steps_have_a_mean_and_a_band():
    seeds = [[(0, 0), (10, 10)], [(20, 4), (0, 2), (5, 3)]]
    curves = [[{"steps": steps, "value": value} for steps, value in seed] for seed in seeds]
    steps, mean, low, high = mean_and_band(curves, "value")
    assert steps.tolist() == [0, 5, 10, 20]
    assert mean == pytest.approx([1, 4, 20 / 3, 4])
    assert high[0] - mean[0] == mean[0] - low[0] == pytest.approx(12.706, abs=1e-3)
    assert low[-1] == high[-1]


def test_a_learning_curve_starts_at_step_0_and_has_baselines():
    training = {"steps": 64, "n_envs": 4, "n_steps": 16, "eval_games": 200}
    config = {"kind": "training", "preset": "mini", "seeds": 2, "games": 10, "training": training}
    experiments.run(config, "out", workers=1)
    ((name, run),) = training_runs(stored("out"), "random").items()
    assert [[point["steps"] for point in seed] for seed in run.seeds] == [[0, 64]] * 2
    assert run.baselines["counter"]["payoff"] > run.baselines["random"]["payoff"]
    mean, *levels = learning_curves({name: run}, "random").axes[0].lines
    wins = [[point["wins"] for point in seed] for seed in run.seeds]
    assert mean.get_ydata() == pytest.approx(np.mean(wins, axis=0) / 2)
    assert levels[0].get_ydata()[0] == run.baselines["counter"]["wins"] / 2


def test_a_users_curve_that_names_its_opponent_gets_baselines():
    Path("named_curve.py").write_text(
        "def train(rules, seed, folder, report):\n"
        "    report(steps=0, win_rate=0.4 + seed / 10, against='low_first')\n"
        "    return 'counter'\n"
    )
    Path("mine.toml").write_text('trainer = "named_curve:train"\nseeds = 2\ngames = 10')
    experiments.run("mine.toml", "out", workers=1)
    axes = learning_curves(training_runs(stored("out"), ""), "").axes[0]
    assert axes.get_ylabel() == "win rate against low_first"
    heights = [line.get_ydata()[0] for line in axes.lines]
    assert heights == pytest.approx([0.45, 0.65, 0.27, 0.46], abs=0.04)


def test_a_sweep_of_whole_numbers_has_no_ticks_between_them():
    row = {"measure": "payoff", "agent": "a", "against": "b", "value": 0, "low": -1, "high": 1}
    rows = [row | {"point": point} for point in range(3)]
    points = [{"face_down": str(point)} for point in range(3)]
    results = StoredResults({"title": "", "description": "", "points": points, "rows": rows})
    assert not any(sweep_plot(results, rows, "payoff").axes[0].get_xticks() % 1)


@pytest.mark.parametrize(
    ("key", "measure", "values", "ends"),
    [
        ("value", "payoff", (0.2, 0.8), (-1, 1)),
        ("value", "win_rate", (0.2, 0.8), (0, 1)),
        ("exploitability", None, (0.2, 0.8), (0, 1)),
        ("value", None, (0.2, 0.8), (-3.312, 4.312)),
        ("value", "win_rate", (20, 80), (-331.2, 431.2)),
    ],
)
def test_a_curves_band_stays_within_what_its_measure_can_be(key, measure, values, ends):
    band = mean_and_band([[{"steps": 0, key: own, "measure": measure}] for own in values], key)
    assert (*band.low, *band.high) == pytest.approx(ends, 1e-3)
