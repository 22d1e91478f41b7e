"""The formats that version 0.3.0 adds open and go on: its resumable folders, and pickles 3."""

import gzip
import json
import pickle
import shutil
from pathlib import Path
from unittest import mock

import pytest

from tests.released import folders, pickles
from tests.released.test_folders import counts_of, resume, rows_of
from tests.support import ROOT
from war_env import agents

STORED = ROOT / "tests" / "stored" / "release_0.3.0"
SEQUELS = json.loads((STORED / "pickles.json").read_text())


@pytest.fixture(autouse=True)
def _with_no_module_of_another_sample():
    yield
    folders.forget_modules()


def copy(name):
    shutil.copytree(STORED / "folders" / name, ".", dirs_exist_ok=True)


@pytest.mark.filterwarnings("ignore:.* has no copy of")
@pytest.mark.parametrize("name", ["run_with_inputs", "run_of_own_trainer"])
def test_a_run_of_format_3_is_finished(name):
    copy(name)
    results, done = resume()
    assert done == 2
    assert set(rows_of("finished.csv")) <= set(rows_of(results))


def test_a_training_of_format_2_goes_on_from_its_checkpoint():
    copy(name := "training_against_own_agent")
    reports = []
    folders.train(name, lambda done, *_: reports.append(done))
    assert reports == [768, 1024]


@pytest.mark.parametrize("name", folders.TORCH_TRAININGS)
def test_a_training_of_a_torch_network_goes_on_from_its_checkpoint(name):
    copy(name)
    before = json.loads(Path("out/training.json").read_text())["curve"]
    progress = mock.Mock(side_effect=InterruptedError)  # before the export, which takes seconds
    with pytest.raises(InterruptedError):
        agents.train("mini", "out", 1, progress=progress, **folders.TORCH_TRAININGS[name])
    done, total, curve = progress.call_args.args
    assert (done, total, curve[:2]) == (768, 1024, before)


def test_an_exploit_of_format_2_is_finished():
    copy(name := "exploit_of_own_agent")
    reports, expected = [], json.loads(Path("finished.json").read_text())
    found = folders.exploit(name, lambda done, *_: reports.append(done)).to_dict()
    assert reports[0] > 0
    assert counts_of(found["match"]) == counts_of(expected["match"])


def test_an_iteration_of_format_1_goes_on_from_its_checkpoint():
    copy("iteration")
    reports = []
    agents.iterate("mini", "mine.npz", 1024, "mini", progress=lambda done, _: reports.append(done))
    assert reports == [1024]


@pytest.mark.parametrize("name", SEQUELS)
def test_a_pickle_of_format_3_goes_on(name):
    thing = pickle.loads(gzip.decompress((STORED / "pickles" / f"{name}.pickle.gz").read_bytes()))
    assert pickles.go_on(name, thing) == SEQUELS[name]


@pytest.mark.parametrize("path", sorted((STORED / "agent_pickles").iterdir()), ids=lambda p: p.name)
def test_an_agent_with_explicit_state_plays_as_its_pickle_of_0_2_0_did(path):
    name = path.name.removesuffix(".pickle.gz")
    expected = json.loads((STORED.with_name("release_0.2.0") / "pickles.json").read_text())[name]
    agent = pickle.loads(gzip.decompress(path.read_bytes()))
    assert pickles.go_on(name, agent, pickles.LATER_PICKLES) == expected
