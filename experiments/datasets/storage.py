"""A Minari dataset on disk: in Minari's own folder, and there whole or not at all."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from minari.dataset.minari_storage import METADATA_FILE_NAME
from minari.namespace import NAMESPACE_METADATA_FILENAME
from minari.storage import get_dataset_path

from war_env.support import checks, files
from war_env.support.locks import LOCK_FILES, held

EPISODES_FILE = "main_data.hdf5"
_ID = re.compile(r"([-\w]{2,100}/)*[-\w]{1,100}-v(0|[1-9]\d{0,8})")
_DRAFT = "war-env-draft"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def place_of(dataset_id: str) -> Path:
    is_valid = isinstance(dataset_id, str) and _ID.fullmatch(dataset_id)
    # Minari takes any folder with a `data` in it for a dataset.
    if not is_valid or "data" in dataset_id.split("/"):
        raise ValueError(f"a dataset's id is like war/counter-v0, not {checks.shown(dataset_id)}")
    return Path(get_dataset_path(dataset_id)).absolute()  # Minari doubles a relative one


@contextlib.contextmanager
def drafting(dataset_id: str) -> Iterator[Path]:
    """A `data` folder to fill, which Minari does not see until it is moved at the end."""
    place = place_of(dataset_id)
    hidden = place.with_name(f".{place.name}.part")
    namespaces = place.parents[: dataset_id.count("/")]
    made = [hidden, *(folder for folder in namespaces if not folder.exists())]
    try:
        hidden.mkdir(parents=True, exist_ok=True)
        with held(hidden, f"the dataset {dataset_id} is being written"):
            if os.path.lexists(place):
                raise ValueError(f"the dataset {dataset_id} exists, in {place}; choose another id")
            with _draft_in(hidden) as draft:
                yield draft / "data"
                for namespace in namespaces:
                    if not os.path.lexists(namespace / NAMESPACE_METADATA_FILENAME):
                        files.write_json(namespace / NAMESPACE_METADATA_FILENAME, {})
                draft.rename(place)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        advice = "make room, ask for fewer games, or set MINARI_DATASETS_PATH to another disk"
        raise OSError(error.errno, f"{os.strerror(error.errno)}; {advice}", str(place)) from None
    finally:
        _remove_if_empty(made)  # Minari deletes only a namespace that is empty


@contextlib.contextmanager
def _draft_in(hidden: Path) -> Iterator[Path]:
    """Its name marks it as ours, so that one which a kill has left can be cleared away."""
    draft = hidden / _DRAFT

    def clear() -> None:
        for name in (EPISODES_FILE, METADATA_FILE_NAME):
            (draft / "data" / name).unlink(missing_ok=True)
        _remove_if_empty([draft / "data", draft])

    clear()
    if any(path.name not in LOCK_FILES for path in hidden.iterdir()):
        raise ValueError(
            f"{hidden} is in the way, and may hold files of yours; remove it, or choose another id"
        )
    try:
        draft.mkdir()
        yield draft
    finally:
        clear()


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()
