"""What a trial has reported so far, kept in its folder so that a kill loses none of it."""

import json
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from war_env.support import files

FORMAT = 1
LOG_FILE = "reports.log"
_KIND = "war-env trial"


class TrialLog:
    """Each line is a checksum and JSON: first the trial's draw, then `[steps, value]` pairs.

    `earlier` has the pairs of an attempt that was killed. Checkpoints count only together with a
    sound log of the same draw, so any others are moved aside, and the trial begins anew.
    """

    def __init__(self, folder: Path, draw: Mapping[str, Any]) -> None:
        self._path = folder.absolute() / LOG_FILE  # a trainer may change the working folder
        head, entries = {"kind": _KIND, "format": FORMAT, "draw": draw}, _read(self._path)
        folder.mkdir(parents=True, exist_ok=True)
        if entries[:1] != [head]:
            entries, aside = [head], folder / f"abandoned-{uuid.uuid4().hex[:8]}"
            for path in [*folder.glob("seed*"), *folder.glob(LOG_FILE)]:
                aside.mkdir(exist_ok=True)
                path.rename(aside / path.name)
        self.earlier: list[list[float]] = entries[1:]
        with files.atomic(self._path) as file:
            file.writelines(map(_line, entries))

    def add(self, steps: float, value: float) -> None:
        try:
            with open(self._path, "ab") as file:
                file.write(_line([steps, value]))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None


def _line(entry: Any) -> bytes:
    text = json.dumps(entry).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _read(path: Path) -> list[Any]:
    """Nothing if it is missing or damaged. A last line that a kill cut short is left out."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.is_file() else []
    if any(line[:9] != b"%08x " % zlib.crc32(line[9:]) for line in lines):
        return []
    return [json.loads(line[9:]) for line in lines]
