import pytest

from tests.experiments.trainers import write_trainer


@pytest.fixture(autouse=True)
def _a_trainer(_in_an_empty_folder):
    write_trainer()


@pytest.fixture(autouse=True)
def _no_pictures(request, monkeypatch):
    if "plot" not in request.node.name:
        monkeypatch.setattr(
            "war_env.experiments.runs.report.page.draw_all", lambda results, vector: []
        )
