import contextlib
import importlib.metadata
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support import ROOT

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["PYTHONPATH"] = str(ROOT)  # for the processes that tests start
os.environ.setdefault("OMP_NUM_THREADS", "1")
# With these, JAX compiles several times faster. XLA aborts at a flag that it does not know.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
with contextlib.suppress(importlib.metadata.PackageNotFoundError):
    if importlib.metadata.version("jaxlib").startswith(("0.7.", "0.10.")):
        os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
# A shell's background jobs ignore Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The quick tier, `pytest -m quick`: some of every layer, with little training and few processes.
QUICK = (
    *("engine/rules/test_against_reference", "engine/rules/test_playthroughs", "engine/views/"),
    *("game/", "policy/", "batch/", "support/", "test_layout", "test_pickles", "test_simulation"),
    *("envs/test_aec", "envs/test_gymnasium", "envs/test_parallel", "envs/test_settings"),
    *(
        "agents/search/",
        "agents/readers/",
        "agents/recipes/",
        "agents/training/test_training_folder",
    ),
    *("experiments/evaluation/stats/", "experiments/evaluation/tasks/test_evaluate"),
    *("experiments/runs/config/", "experiments/runs/test_inputs"),
    "released/test_release.py::test_a_pickle",
)

# No deadline, because the first example may have to compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK):
            item.add_marker("quick")
