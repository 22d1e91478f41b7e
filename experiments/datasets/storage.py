"""A Minari dataset on disk: in Minari's own folder, and there whole or not at all."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock
import h5py
from minari.namespace import NAMESPACE_METADATA_FILENAME
from minari.storage import get_dataset_path

from war_env.experiments.datasets.episodes import Piece
from war_env.support import checks, files

_ID = re.compile(r"([-\w]{2,100}/)*[-\w]{1,100}-v(0|[1-9]\d{0,8})")
_CHUNK_STEPS = 512


def place_of(dataset_id: str) -> Path:
    is_valid = isinstance(dataset_id, str) and _ID.fullmatch(dataset_id)
    # Minari takes any folder with a `data` in it for a dataset.
    if not is_valid or "data" in dataset_id.split("/"):
        raise ValueError(f"a dataset's id is like war/counter-v0, not {checks.shown(dataset_id)}")
    return Path(get_dataset_path(dataset_id))


@contextlib.contextmanager
def drafting(dataset_id: str) -> Iterator[Path]:
    """A hidden folder, which Minari does not see until it is renamed at the end."""
    place = place_of(dataset_id)
    draft = place.with_name(f".{place.name}.part")
    place.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(place.with_name(f".{place.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(f"the dataset {dataset_id} is being written") from None
    try:
        if place.exists():
            raise ValueError(f"the dataset {dataset_id} exists, in {place}; choose another id")
        shutil.rmtree(draft, ignore_errors=True)  # that of a process that was killed
        draft.mkdir()
        yield draft
        for namespace in place.parents[: dataset_id.count("/")]:
            if not (namespace / NAMESPACE_METADATA_FILENAME).exists():
                files.write_json(namespace / NAMESPACE_METADATA_FILENAME, {})
        draft.rename(place)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        lock.release()


@contextlib.contextmanager
def episodes_file(data: Path) -> Iterator[h5py.File]:
    """Minari's own writer takes episodes only in order, and does not compress them."""
    with h5py.File(data / "main_data.hdf5", "w") as file:
        # The cache of HDF5 would grow to hundreds of megabytes.
        cache = file.id.get_mdc_config()
        cache.max_size = cache.min_size = cache.initial_size = 1 << 20
        file.id.set_mdc_config(cache)
        yield file


def append(file: h5py.File, index: int, piece: Piece, is_last: bool) -> None:
    name = f"episode_{index}"
    is_first = name not in file
    episode = file.create_group(name) if is_first else file[name]
    for key, values in piece.items():
        if not is_first:
            stored = episode[key]
            stored.resize(len(stored) + len(values), axis=0)
            stored[-len(values) :] = values
        elif is_last and values.nbytes < 4096:
            episode.create_dataset(key, data=values)
        else:
            row = values.shape[1:]
            options = {"chunks": (min(len(values), _CHUNK_STEPS), *row), "maxshape": (None, *row)}
            episode.create_dataset(
                key, data=values, compression="gzip", compression_opts=1, **options
            )
    if is_last:
        steps = len(piece["actions"] if is_first else episode["actions"])
        episode.attrs["id"], episode.attrs["total_steps"] = index, steps
