import pytest
from typer.testing import CliRunner

from war_env.experiments.cli import app


@pytest.mark.parametrize("option", ["--seed 0", "--preset classic", "--no-low-wins", "--n-envs 9"])
def test_a_resumed_training_refuses_a_setting_even_at_its_default(option):
    result = CliRunner().invoke(app, f"train --resume somewhere {option}")
    assert "takes its settings from the folder" in str(result.exception)


def test_a_resumed_training_may_print_json():
    result = CliRunner().invoke(app, "train --resume somewhere --json")
    assert "training.json" in str(result.exception)
