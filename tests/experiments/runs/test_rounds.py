"""A kind of experiment whose work comes in rounds, each planned from the last one's results."""

import copy
from pathlib import Path

import pytest

from tests.experiments.watching import read_rows, shards_of
from war_env import experiments
from war_env.experiments.runs.config.keys import Config
from war_env.experiments.runs.kinds.job import Job, TableSpec, row
from war_env.experiments.runs.kinds.registry import KINDS, Kind

CONFIG = {"kind": "doubling", "goal": 10, "sweep": {"ranks": [2, 6]}}


class DoublingConfig(Config):
    goal: int = 0


class Doubling(Job):
    """Two shards each give the number so far, and their sum is the next."""

    tables = (TableSpec("Sums so far", "", ["sum"]),)
    error = 0

    def __init__(self, point, resolver):
        self.number, self.goal = point.rules.ranks, point.config.goal

    def shards(self):
        return range(2)

    def describe(self):
        return "doubling"

    def run(self, shard, threads, folder):
        return {"number": self.number + self.error}

    def rows(self, results):
        yield row("sum", sum(result["number"] for result in results), None)

    def next_round(self, results, folders):
        following = copy.copy(self)
        following.number = sum(result["number"] for result in results)
        return following if following.number < self.goal else None


@pytest.fixture(autouse=True)
def _a_new_kind(monkeypatch):
    monkeypatch.setitem(KINDS, "doubling", Kind(DoublingConfig, f"{__name__}:Doubling"))


def sums(**options):
    rows = read_rows(experiments.run(CONFIG, "out", **options))
    return [(int(row["ranks"]), int(row["value"])) for row in rows]


def test_each_point_goes_on_for_as_many_rounds_as_it_needs():
    assert sums() == [(2, 4), (2, 8), (2, 16), (6, 12)]
    assert "Sums so far" in Path("out/report.html").read_text()


def test_a_run_resumes_in_the_middle_of_a_later_round():
    def stop(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sums(progress=stop)
    done = shards_of("out")
    assert "point0-round1-from0.json" in done
    assert sums() == [(2, 4), (2, 8), (2, 16), (6, 12)]
    assert done.items() < shards_of("out").items()


def test_later_rounds_are_redone_if_an_earlier_result_changes(monkeypatch):
    sums()
    Path("out/shards/point0-from1.json").unlink()
    monkeypatch.setattr(Doubling, "error", 1)
    assert sums() == [(2, 5), (2, 12), (6, 12)]
