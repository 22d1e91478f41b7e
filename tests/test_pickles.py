"""A pickle names lasting paths and a format, so files can move without breaking it."""

import gzip
import io
import json
import pickle

import pytest

import war_env
from tests.released import pickles, probes
from tests.support import ROOT
from war_env import migrations

LASTING = {
    *("war_env", "war_env.agent", "war_env.observation", "war_env.policy"),
    *(f"war_env.envs.{name}" for name in ("aec", "single_agent", "vector", "casino", "openspiel")),
}


class Watching(pickle.Unpickler):
    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.named = set()

    def find_class(self, module, name):
        self.named.add((module, name))
        return super().find_class(module, name)


@pytest.mark.parametrize("name", pickles.PICKLES)
def test_a_pickle_names_only_lasting_paths_and_goes_on_as_the_original(name):
    thing = pickles.make(name)
    reader = Watching(pickle.dumps(thing))
    copy = reader.load()
    ours = {found for found in reader.named if found[0].startswith("war_env")}
    assert ours
    assert not {found for found in ours if found[0] not in LASTING}
    assert pickles.go_on(name, copy) == pickles.go_on(name, thing)


class Collecting(pickle.Pickler):
    def __init__(self):
        super().__init__(io.BytesIO())
        self.ours = []

    def reducer_override(self, thing):
        if type(thing).__module__.startswith("war_env"):
            self.ours.append(thing)
        return NotImplemented


OF_LIBRARIES = {
    *("_np_random", "_np_random_seed", "_cumulative_rewards", "_skip_agent_selection"),
    *("_options", "_seeds", "_random_state"),
}


def test_no_pickle_depends_on_the_name_of_a_private_attribute():
    writer = Collecting()
    for path in (ROOT / "tests" / "stored" / "release_0.2.0" / "pickles").glob("*.pickle.gz"):
        writer.dump(pickle.loads(gzip.decompress(path.read_bytes())))
    assert len({type(thing) for thing in writer.ours}) > 40
    states = [(type(thing).__name__, thing.__getstate__()) for thing in writer.ours]
    private = {
        f"{kind}.{key}"
        for kind, state in states
        if isinstance(state, dict)
        for key in [*state, *state.get("attributes", ())]
        if key.startswith("_") and key not in OF_LIBRARIES
    }
    assert not private


def test_a_pickle_of_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(migrations, "FORMAT", migrations.FORMAT + 1)
        data = pickle.dumps(war_env.Game())
    with pytest.raises(ValueError, match=f"format {migrations.FORMAT + 1}, from a later war-env"):
        pickle.loads(data)


def mid_order():
    game = war_env.Game(war_env.rules("secret", jokers=2), deal=[[5, 1, 14, 9], [5, 2, 3, 4]])
    game.apply(3)
    return game


def changing_opponent():
    options = probes.OLD_DEFAULTS | {"view": "cards", "opponent": "3*counter + trained"}
    batch = war_env.Batch(["classic", "peace"], 4, **options)
    batch.set_opponent("high_first:epsilon=0.2")
    return pickles.used(batch, probes.play_batch, 20)


NEW = {
    "mid_order": (mid_order, probes.play_game),
    "resampled": (lambda: mid_order().resample(1, 7), probes.play_game),
    "changing_opponent": (changing_opponent, probes.play_batch),
}
STORED = ROOT / "tests" / "stored" / "format_2" / "pickles"


@pytest.mark.parametrize("name", NEW)
def test_secrets_and_mixtures_survive_a_pickle(name):
    thing = NEW[name][0]()
    assert sequel(name, pickle.loads(pickle.dumps(thing))) == sequel(name, thing)


def sequel(name, thing):
    return probes.checksum(NEW[name][1](thing)) if name in NEW else pickles.go_on(name, thing)


@pytest.mark.parametrize("name", json.loads((STORED / "sequels.json").read_text()))
def test_a_stored_pickle_of_format_2_goes_on(name):
    thing = pickle.loads(gzip.decompress((STORED / f"{name}.pickle.gz").read_bytes()))
    expected = json.loads((STORED / "sequels.json").read_text())[name]
    assert sequel(name, thing) == expected
