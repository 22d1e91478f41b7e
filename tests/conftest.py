import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support import ROOT

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["PYTHONPATH"] = str(ROOT)  # for the processes that tests start
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background jobs ignore Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No deadline, because the first example may have to compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
