"""Our trainers in configs: `fast_ppo` beside `ppo`."""

import pytest

from war_env import experiments

FAST = {"trainer": "fast_ppo", "preset": "mini", "games": 20}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"trainer": "ppo", "training": {"magnet": 0.1}}, "magnet is a setting of .* fast_ppo"),
        ({"task": "classic", "training": {"self_play": True}}, "self_play is a setting of"),
        ({"ranges": {"magnet": {"low": 0, "high": 1}}}, "magnet is a setting of"),
        ({"trainer": "ppo", "training": {"trainer": "fast_ppo"}}, "belongs at the top"),
        ({"trainer": "ppo", "sweep": {"training.trainer": ["fast_ppo"]}}, "belongs at the top"),
        (FAST | {"training": {"magnet": -1}}, "training.magnet: Input should be greater"),
        (FAST | {"rounds": 2, "training": {"self_play": True}}, "self_play cannot be set"),
        (FAST | {"rounds": 2, "training": {"opponents": "counter"}}, "opponents cannot be set"),
        (
            {"task": "classic", "trainer": "fast_ppo", "training": {"steps": 3e6}},
            "3,000,000 steps are past the small budget",
        ),
    ],
)
def test_a_dry_run_refuses_settings_that_do_not_fit_the_trainer(config, message):
    with pytest.raises(ValueError, match=message):
        experiments.dry_run(config)
