"""Taking a run's inputs to a worker that shares no disk with it."""

import contextlib
import dataclasses
import io
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from war_env.experiments.configs.places import MODULES
from war_env.experiments.runs.inputs import Inputs, is_within
from war_env.experiments.runs.task import Task
from war_env.policy.names import USERS_MODULES
from war_env.support.modules import Module, importing


def pack(task: Task, inputs: Inputs) -> bytes:
    """A pickle in which the path of each input stands for that of the worker's copy."""
    copies = {str(path): place for path, place in inputs.places.items()}

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, thing: Any) -> str | None:
            return copies.get(thing) if type(thing) is str else None

    parcel = io.BytesIO()
    with contextlib.ExitStack() as stack:
        # A module that is not among the inputs, such as a notebook's, travels as code.
        for name in (USERS_MODULES & sys.modules.keys()) - inputs.plan.modules.keys():
            if name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        Packer(parcel).dump(task)
    return parcel.getvalue()


@dataclasses.dataclass(frozen=True)
class Luggage:
    contents: dict[str, bytes]  # by the place of the copy
    modules: dict[str, Module]

    @classmethod
    def of(cls, inputs: Inputs) -> "Luggage":
        """With the files in the current folder that the work names or has opened, kept or not."""
        plan = inputs.plan
        names = filter(is_within, [*inputs.uncopied, *plan.reads.checksums])
        paths = {f"{MODULES}/{name}": Path(name) for name in names} | inputs.copied
        contents = {place: path.read_bytes() for place, path in paths.items()}
        contents |= {f"{MODULES}/{own.place}": own.source for own in plan.modules.values()}
        return cls(contents, plan.modules)

    @contextlib.contextmanager
    def unpacked(self, parcel: bytes) -> Iterator[Task]:
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch).resolve()
            (root := home / MODULES).mkdir()
            for place, content in self.contents.items():
                (home / place).parent.mkdir(parents=True, exist_ok=True)
                (home / place).write_bytes(content)

            class Unpacker(pickle.Unpickler):
                def persistent_load(self, place: str) -> str:
                    return str(home / place)

            modules = {
                name: Module(root, root / own.place, own.source)
                for name, own in self.modules.items()
            }
            with importing(modules), contextlib.chdir(root):
                yield Unpacker(io.BytesIO(parcel)).load()
