"""Running shards on a Ray cluster, whose workers share no disk with this process."""

import collections
import contextlib
import dataclasses
import importlib
import io
import logging
import os
import pickle
import site
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import cloudpickle

import war_env
from war_env.experiments.runs.config.places import MODULES
from war_env.experiments.runs.inputs import Inputs, is_within
from war_env.experiments.runs.shards import Done, Shard, shard_folder
from war_env.policy.names import USERS_MODULES
from war_env.support import files
from war_env.support.modules import Module, importing
from war_env.support.rundir import RunDir

_RETRIES = 5  # of a shard whose worker died
_IN_FLIGHT = 256
_CONNECT_SECONDS = 5
_NETWORK_SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # on any system, 0 keeps Ray on loopback


def pack(shard: Shard, inputs: Inputs) -> bytes:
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
        Packer(parcel).dump(shard)
    return parcel.getvalue()


@dataclasses.dataclass(frozen=True)
class InputBundle:
    """A run's inputs, which travel through Ray's object store. `runtime_env` can upload them only
    in `ray.init`, which the user may have called already, and only up to 512 MiB."""

    contents: dict[str, bytes]  # by the place of the copy
    modules: dict[str, Module]

    @classmethod
    def of(cls, inputs: Inputs) -> "InputBundle":
        """Bundle the inputs, and all files in the current folder that the work names or opened."""
        plan = inputs.plan
        names = filter(is_within, [*inputs.uncopied, *plan.reads.checksums])
        paths = {f"{MODULES}/{name}": Path(name) for name in names if os.path.isfile(name)}
        paths |= inputs.copied
        contents = {place: path.read_bytes() for place, path in paths.items()}
        contents |= {f"{MODULES}/{own.place}": own.source for own in plan.modules.values()}
        return cls(contents, plan.modules)

    @contextlib.contextmanager
    def unpacked(self, parcel: bytes) -> Iterator[Shard]:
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


def quiet_environment(home: Path) -> dict[str, str]:
    """Variables for a Ray that keeps to this machine; `home` is an empty folder.

    Even with usage reports off, Ray asks the cloud providers' metadata addresses where it runs,
    unless it finds a cluster config in the home folder, and reports that reports are off.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),  # where Windows looks for ~
        "PYTHONUSERBASE": site.getuserbase(),
        "WAR_ENV_CACHE": str(files.cache_folder()),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        _NETWORK_SWITCH: "0",
    }


@contextlib.contextmanager
def connected(address: str, workers: int | None) -> Iterator[Any]:
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        _require_same_cluster(ray, address)
        yield ray
        return
    with contextlib.ExitStack() as stack:
        variables = {"RAY_USAGE_STATS_ENABLED": "0"}
        options: dict[str, Any] = {}
        if address == "local":
            variables = quiet_environment(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            options = {"num_cpus": workers, "include_dashboard": False}
        elif address != "auto" and _check_reachable(address):
            variables[_NETWORK_SWITCH] = "0"
        stack.enter_context(mock.patch.dict(os.environ, variables))
        ray = importlib.import_module("ray")
        if address == "local":
            _require_loopback()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        stack.callback(ray.shutdown)
        yield ray


def _require_loopback() -> None:
    """Ray reads the switch once, when it is imported, and has no public way to ask for it."""
    constants = sys.modules.get("ray._private.ray_constants")
    if getattr(constants, "ENABLE_RAY_CLUSTER", True):
        raise ValueError(
            "a local Ray would listen on the network, because ray has been imported already; "
            f"import it later, or set {_NETWORK_SWITCH}=0 before Python starts"
        )


def _require_same_cluster(ray: Any, address: str) -> None:
    if address == "auto":
        return
    running = ray.get_runtime_context().gcs_address
    if address.replace("localhost:", "127.0.0.1:") != running:
        raise ValueError(
            f"this process is connected to the Ray at {running}, so it cannot use {address!r}; "
            'pass ray="auto" to use that one, or call ray.shutdown() first'
        )


def _check_reachable(address: str) -> bool:
    """Fail now, where Ray would retry for minutes. Returns whether it is on loopback."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"--ray takes local, auto or HOST:PORT, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ValueError(f"no Ray cluster answers at {address} ({error})") from None
    return host in ("localhost", "127.0.0.1", "[::1]")


def _on_worker(parcel: bytes, bundle: InputBundle, version: str) -> tuple[Any, dict[str, bytes]]:
    """The result, and the files that the shard wrote."""
    if war_env.__version__ != version:
        raise ValueError(f"a Ray worker has war-env {war_env.__version__}, not {version}")
    with bundle.unpacked(parcel) as shard, tempfile.TemporaryDirectory() as scratch:
        result = shard.do(1, Path(scratch))
        written = (path for path in Path(scratch).rglob("[!.]*") if path.is_file())
        return result, {path.relative_to(scratch).as_posix(): path.read_bytes() for path in written}


def run_on_ray(
    ray: Any, run: RunDir, workers: int | None, inputs: Inputs, bundle: Any, shards: list[Shard]
) -> Done:
    """Do the shards on Ray. `bundle` is Ray's reference to the `InputBundle` of `inputs`."""
    # Ray's own retries have no limit for a shard that runs out of memory.
    remote = ray.remote(num_cpus=1, max_retries=0)(_on_worker)
    waiting = collections.deque((shard, 0) for shard in shards)
    running: dict[Any, tuple[Shard, int]] = {}
    while waiting or running:
        while waiting and len(running) < (workers or _IN_FLIGHT):
            shard, retries = waiting.popleft()
            parcel = pack(shard, inputs)
            running[remote.remote(parcel, bundle, war_env.__version__)] = shard, retries
        for finished in ray.wait(list(running), timeout=0.5)[0]:
            shard, retries = running.pop(finished)
            try:
                result, written = ray.get(finished)
            except ray.exceptions.RayTaskError as error:
                raise ValueError(f"{shard.name} failed on a Ray worker: {error.cause}") from None
            except ray.exceptions.RayError as error:
                if retries == _RETRIES:
                    raise OSError(
                        f"{shard.name} lost its Ray worker {retries + 1} times "
                        f"({type(error).__name__}); give the workers more memory, or use "
                        "fewer --workers, and run this again to resume"
                    ) from None
                waiting.append((shard, retries + 1))
                continue
            for name, content in written.items():
                path = shard_folder(run, shard) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with files.atomic(path) as file:
                    file.write(content)
            yield shard, result
