"""The variables that keep a local Ray from probing for a cloud. No Ray is started."""

import ntpath
import posixpath
from pathlib import Path

import pytest

from war_env.experiments.runs.cluster import quiet_environment


@pytest.mark.parametrize("paths", [posixpath, ntpath], ids=["posix", "windows"])
def test_a_local_ray_finds_the_config_that_stops_its_cloud_probe(paths, tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE", "C:\\Users\\someone")
    for name, value in quiet_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    assert Path(paths.expanduser("~/ray_bootstrap_config.yaml")).read_text() == "{}\n"
