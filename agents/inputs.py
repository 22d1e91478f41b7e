"""The files that agents' names and trainers' settings name. Nothing here imports the engine."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from war_env.policy.registry import (
    DESCRIPTION_FILE,
    GRAPH_FILE,
    MAX_DESCRIPTION_BYTES,
    WEIGHTS_FILE,
)
from war_env.policy.spec import parts_of
from war_env.support import files
from war_env.support.reads import name_of


def texts_in(value: Any) -> list[str]:
    """List every string in some settings, and the members and settings of each agent's name."""
    if isinstance(value, Mapping | list | tuple):
        inner = value.values() if isinstance(value, Mapping) else value
        return list(dict.fromkeys(text for each in inner for text in texts_in(each)))
    if not isinstance(value, str) or not value.strip("./\\ ") or "\0" in value:
        return []
    texts = [value]
    with contextlib.suppress(ValueError):  # it need not be a name
        for part in parts_of(value):
            texts += texts_in([own for own in (part.base, part.settings) if own != value])
    return list(dict.fromkeys(texts))


def is_agent_folder(path: Path) -> bool:
    return os.path.isfile(path / DESCRIPTION_FILE)


def files_of_agent(folder: Path) -> list[Path]:
    """List the files in an agent's folder that it needs in order to play."""
    names = {DESCRIPTION_FILE, WEIGHTS_FILE, GRAPH_FILE}

    def note(table: dict[str, Any]) -> None:
        names.add(str(table.get("file")))

    with contextlib.suppress(ValueError, RecursionError):  # loading the agent says what is wrong
        text = files.read_text(folder / DESCRIPTION_FILE, MAX_DESCRIPTION_BYTES)
        json.loads(text, object_hook=note)
    return [folder / name for name in sorted(names & {*os.listdir(folder)})]


def named_files(texts: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """Yield the name and path of each file that the texts name, or that a named agent needs."""
    for text in texts:
        path = Path(os.path.expanduser(text))
        if is_agent_folder(path):
            yield from ((name_of(own, Path.cwd()), own) for own in files_of_agent(path))
        elif os.path.isfile(path):
            yield name_of(path, Path.cwd()), path
