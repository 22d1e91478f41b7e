"""A pickle names lasting paths and a format, so files can move without breaking it."""

import io
import pickle

import pytest

import war_env
from tests.released import pickles
from war_env.support import moved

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


def test_a_pickle_of_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(moved, "FORMAT", moved.FORMAT + 1)
        data = pickle.dumps(war_env.Game())
    with pytest.raises(ValueError, match=f"format {moved.FORMAT + 1}, from a later war-env"):
        pickle.loads(data)
