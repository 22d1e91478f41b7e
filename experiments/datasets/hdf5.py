"""Writing episodes to HDF5, in such a way that a full disk is an ordinary error."""

import contextlib
import functools
import io
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py

from war_env.engine.state import Array
from war_env.experiments.datasets.episodes import Piece

_CHUNK_STEPS = 512


class _DeferringFile(io.FileIO):
    """HDF5 crashes after a failed write, so it is never told of one. From then on this holds the
    writes in memory, until the caller has seen `error` and closed the file."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        view, done = memoryview(data), 0
        while done < len(view) and not self.error:
            try:
                done += super().write(view[done:])
            except OSError as error:
                self.error = error.with_traceback(None)
        if done < len(view):
            self._unwritten.append((self.tell(), bytes(view[done:])))
        return len(view)

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer), self.tell()
        done = super().readinto(view) or 0
        view[done:] = bytes(len(view) - done)
        for at, data in self._unwritten:
            low, high = max(at, start), min(at + len(data), start + len(view))
            if low < high:
                view[low - start : high - start] = data[low - at : high - at]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0


@contextlib.contextmanager
def episode_writer(path: Path) -> Iterator[Callable[[int, Piece, bool], None]]:
    """Gives a function that takes an episode's index, its next piece, and whether that is its last.

    Minari's own writer takes episodes only in order, and does not compress them.
    """
    # HDF5 works in a thread of its own, where Ctrl-C cannot fail a write either.
    with _DeferringFile(path) as raw, ThreadPoolExecutor(1) as thread:
        opening = thread.submit(_open, raw)

        def write(index: int, piece: Piece, is_last: bool) -> None:
            thread.submit(_append, opening.result(), index, piece, is_last).result()
            if raw.error:
                raise raw.error

        try:
            yield write
        finally:
            thread.submit(lambda: opening.result().close()).result()
        if raw.error:
            raise raw.error
        os.fsync(raw.fileno())


def _open(raw: _DeferringFile) -> h5py.File:
    file = h5py.File(raw, "w")
    # The cache of HDF5 would grow to hundreds of megabytes.
    cache = file.id.get_mdc_config()
    cache.max_size = cache.min_size = cache.initial_size = 1 << 20
    file.id.set_mdc_config(cache)
    return file


def _append(file: h5py.File, index: int, piece: Piece, is_last: bool) -> None:
    name = f"episode_{index}"
    is_first = name not in file
    episode = file.create_group(name) if is_first else file[name]
    if is_first:
        episode.create_group("infos")
    for key, values in piece.items():
        if not is_first:
            stored = episode[key]
            stored.resize(len(stored) + len(values), axis=0)
            stored[-len(values) :] = values
        elif is_last and values.nbytes < 4096:
            _store_small(episode, key, values)
        else:
            row = values.shape[1:]
            options = {"chunks": (min(len(values), _CHUNK_STEPS), *row), "maxshape": (None, *row)}
            episode.create_dataset(
                key, data=values, compression="gzip", compression_opts=1, **options
            )
    if is_last:
        steps = len(piece["actions"] if is_first else episode["actions"])
        episode.attrs["id"], episode.attrs["total_steps"] = index, steps


def _store_small(episode: h5py.Group, key: str, values: Array) -> None:
    """Store an array without `create_dataset`, whose options cost more than the writing."""
    kind = h5py.h5t.py_create(values.dtype, logical=True)
    shape = h5py.h5s.create_simple(values.shape)
    stored = h5py.h5d.create(episode.id, key.encode(), kind, shape, dcpl=_without_times())
    stored.write(h5py.h5s.ALL, h5py.h5s.ALL, values)


@functools.cache
def _without_times() -> Any:
    """Make properties that store no timestamps, so that the same games give the same bytes."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_obj_track_times(False)
    return properties
