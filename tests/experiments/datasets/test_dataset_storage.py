"""A dataset on a disk that fills up, has no locks, or holds the user's own files."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
from pathlib import Path

import minari
import pytest

from tests.support import WAR
from war_env.experiments import write_dataset

fcntl, resource = pytest.importorskip("fcntl"), pytest.importorskip("resource")
DRAFT = "war/mini/.counter-v0.part"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "minari"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_dataset_past_the_limit_on_file_size_gives_one_line_and_leaves_no_draft(root):
    write_dataset("classic", "counter", 1, dataset_id="compiled-v0")
    minari.delete_dataset("compiled-v0")
    command = ["sh", "-c", 'ulimit -f 200; exec "$@"', "sh", *WAR, "dataset", "counter"]
    done = subprocess.run([*command, "--games", "100"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith(f"error: {root}/war/classic/counter-v0: File too large; make")
    assert not list(root.iterdir())


def test_a_disk_that_fills_up_at_any_point_leaves_no_draft(root):
    write_dataset("mini", "counter", 30, dataset_id="whole-v0")
    size = (root / "whole-v0/data/main_data.hdf5").stat().st_size
    minari.delete_dataset("whole-v0")
    for room in (0, *range(5000, size, size // 6), size - 1):
        with pytest.raises(OSError, match="make room") as caught, files_of_at_most(room):
            write_dataset("mini", "counter", 30)
        assert caught.value.filename == str(root / "war/mini/counter-v0")
        assert not list(root.iterdir())


def test_ctrl_c_in_the_middle_of_a_write_leaves_no_draft(root, monkeypatch):
    from war_env.experiments.datasets.hdf5 import _DeferringFile

    write, sent = _DeferringFile.write, []

    def interrupted(file, data):
        if file.tell() > 9000 and not sent:
            sent.append(os.kill(os.getpid(), signal.SIGINT))
        return write(file, data)

    monkeypatch.setattr(_DeferringFile, "write", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write_dataset("mini", "counter", 30)
    signal.signal(signal.SIGINT, before)
    assert not list(root.iterdir())


def test_the_draft_of_a_killed_write_is_cleared_away(root):
    def keep_as_a_kill_would(done, total):
        if done == 2 and not Path("left").exists():
            shutil.copytree(root, "left")

    write_dataset("mini", "counter", 5, progress=keep_as_a_kill_would)
    shutil.rmtree(root)
    shutil.copytree("left", root)
    assert list(root.glob(f"{DRAFT}/**/main_data.hdf5"))
    assert write_dataset("mini", "counter", 3).total_episodes == 3
    assert not list(root.rglob(".*"))


@pytest.mark.parametrize(
    "name",
    [
        f"{DRAFT}/notes.txt",
        f"{DRAFT}/data/main_data.hdf5",
        f"{DRAFT}/war-env-draft/data/notes.txt",
        "war/mini/counter-v0/notes.txt",
    ],
)
def test_a_users_file_where_the_dataset_would_go_is_refused_and_kept(root, name):
    (root / name).parent.mkdir(parents=True)
    (root / name).write_text("mine")
    with pytest.raises(ValueError, match="choose another id"):
        write_dataset("mini", "counter", 1)
    assert files_in(root) == {root / name: b"mine"}


def test_a_users_files_beside_a_dataset_are_kept(root):
    (root / "war/mini").mkdir(parents=True)
    for name in ("war/namespace_metadata.json", "war/mini/.counter-v0.lock"):
        (root / name).write_text('{"mine": 1}')
    before = files_in(root)
    write_dataset("mini", "counter", 1)
    assert before.items() < files_in(root).items()


def test_minari_can_delete_the_namespaces_of_a_deleted_dataset(root):
    minari.delete_dataset(write_dataset("mini", "counter", 1).id)
    for namespace in ("war/mini", "war"):
        minari.namespace.delete_namespace(namespace)
    assert not list(root.iterdir())


def test_a_dataset_is_written_by_one_process_at_a_time_without_flock(root, monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    def write_too(done, total):
        with pytest.raises(ValueError, match="is being written"):
            write_dataset("mini", "counter", 1)

    monkeypatch.setattr(fcntl, "flock", no_flock)
    assert write_dataset("mini", "counter", 2, progress=write_too).total_episodes == 2
    assert not list(root.rglob(".*"))
