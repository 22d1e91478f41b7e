"""Pins the installed release in a new folder: python -m tests.released.record FOLDER CHECKOUT

CHECKOUT is that of the release, for its manual. Run this from a folder that holds tests/ and
nothing else, so that no checkout is imported instead. Both folders' paths end up in some samples.
It records what release 0.2.0 added to the pins of 0.1.0.
"""

import contextlib
import gzip
import json
import pickle
import sys
import tempfile
from pathlib import Path

from tests.released import folders, pickles, probes, surface


def write_json(path, data):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record_probes(folder):
    for kind, found in probes.LATER_PROBES.items():
        write_json(folder / f"{kind}.json", {n: probes.checksum(f()) for n, f in found.items()})


def record_pickles(folder):
    (folder / "pickles").mkdir()
    sequels = {}
    for name in pickles.LATER_PICKLES:
        thing = pickles.make(name, pickles.LATER_PICKLES)
        stored = gzip.compress(pickle.dumps(thing, protocol=4), mtime=0)
        (folder / "pickles" / f"{name}.pickle.gz").write_bytes(stored)
        sequels[name] = pickles.go_on(name, thing, pickles.LATER_PICKLES)
    write_json(folder / "pickles.json", sequels)


def record_surface(folder, manual):
    write_json(folder / "signatures.json", surface.arguments_at(surface.public_paths()))
    write_json(folder / "flags.json", manual.flags() | {"env ids": surface.env_ids()})
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        keys = {command: manual.json_keys(command) for command in surface.JSON_COMMANDS}
    write_json(folder / "json_keys.json", keys)


if __name__ == "__main__":
    out, checkout = (Path(argument).absolute() for argument in sys.argv[1:])
    sys.argv = ["record"]  # run.json holds the command
    out.mkdir(parents=True)
    (out / ".gitattributes").write_text("* -text\n")
    record_probes(out)
    record_pickles(out)
    record_surface(out, surface.Manual(checkout))
    folders.record(out / "folders")
