"""What is asked of Ray, seen through a stand-in that starts nothing."""

import os
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from war_env import experiments

SMALL = {"preset": "mini", "games": 20, "agents": ["high_first"]}


class RayError(Exception):
    pass


class OutOfMemoryError(RayError):
    pass


@pytest.fixture
def ray(monkeypatch):
    ray = mock.Mock(__spec__=object(), constants=SimpleNamespace(ENABLE_RAY_CLUSTER=False))
    ray.is_initialized.return_value = False
    ray.get_runtime_context().gcs_address = "127.0.0.1:6379"
    ray.exceptions.RayError, ray.exceptions.RayTaskError = RayError, KeyError
    ray.remote.return_value = lambda work: SimpleNamespace(
        remote=lambda *arguments: lambda: work(*arguments)
    )
    ray.wait.side_effect = lambda running, timeout: (running[:1], running[1:])
    ray.put.side_effect = lambda value: value
    ray.get.side_effect = lambda task: task()
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setitem(sys.modules, "ray._private.ray_constants", ray.constants)
    monkeypatch.setattr("war_env.experiments.runs.report.page.draw_all", lambda results, vector: [])
    return ray


def test_a_local_ray_starts_with_its_guards(ray):
    seen = {}
    ray.init.side_effect = lambda *_, **__: seen.update(os.environ)
    experiments.run(SMALL, "out", ray="local")
    assert seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == seen["RAY_USAGE_STATS_ENABLED"] == "0"
    ray.shutdown.assert_called_once()


def test_a_local_ray_that_would_leave_loopback_is_never_started(ray):
    ray.constants.ENABLE_RAY_CLUSTER = True
    with pytest.raises(ValueError, match="would listen on the network"):
        experiments.run(SMALL, "out", ray="local")
    ray.init.assert_not_called()


@pytest.mark.parametrize("address", ["local", "127.0.0.1:7000"])
def test_another_address_than_that_of_the_running_ray_is_refused(ray, address):
    ray.is_initialized.return_value = True
    with pytest.raises(ValueError, match=r"connected to the Ray at 127\.0\.0\.1:6379"):
        experiments.run(SMALL, "out", ray=address)
    ray.remote.assert_not_called()


@pytest.mark.parametrize("address", ["auto", "localhost:6379"])
def test_the_running_ray_is_used_and_left_running(ray, address):
    ray.is_initialized.return_value = True
    experiments.run(SMALL | {"sweep": {"ranks": [3, 4, 5]}}, "out", ray=address, workers=2)
    assert max(len(call.args[0]) for call in ray.wait.call_args_list) == 2
    assert not ray.init.called and not ray.shutdown.called


def test_a_task_that_runs_out_of_memory_is_tried_six_times(ray):
    ray.put.side_effect = lambda value: value
    ray.get.side_effect = OutOfMemoryError
    with pytest.raises(OSError, match=r"6 times \(OutOfMemoryError\)"):
        experiments.run(SMALL, "out", ray="local")
    assert (ray.get.call_count, ray.remote.call_args.kwargs["max_retries"]) == (6, 0)
