import json

import pytest
from typer.testing import CliRunner

from tests.agents.training.test_training import TINY
from war_env import agents
from war_env.experiments.cli import app


@pytest.mark.parametrize("option", ["--seed 0", "--preset classic", "--no-low-wins", "--n-envs 9"])
def test_a_resumed_training_refuses_a_setting_even_at_its_default(option):
    result = CliRunner().invoke(app, f"train --resume somewhere {option}")
    assert "takes its settings from the folder" in str(result.exception)


def test_a_resumed_training_prints_json():
    agents.train("mini", "out", **TINY | {"steps": 512})
    result = CliRunner().invoke(app, "train --resume out --steps 1024 --json")
    printed = json.loads(result.stdout)
    assert (printed["agent"], printed["curve"][-1]["steps"]) == ("out", 1024)
