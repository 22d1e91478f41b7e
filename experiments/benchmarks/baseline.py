"""The C programs that `simulate` and the vector env are measured against."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

SHIPPED = Path(__file__).with_name("war.c")
VECTOR_STEP = Path(__file__).with_name("vector_step.c")
_COMPILERS = ("cc", "gcc", "clang")
_GAMES = 15_000


class Baseline(NamedTuple):
    program: Path | None
    why_missing: str = ""

    def rate(self, *arguments: int) -> float:
        """Run the program, by default on a number of games. It prints its speed first."""
        command = map(str, (self.program, *(arguments or [_GAMES])))
        done = subprocess.run(list(command), capture_output=True)
        with contextlib.suppress(ValueError, IndexError):
            if not done.returncode and (battles := float(done.stdout.split()[0])) > 0:
                return battles
        raise ValueError("--c-baseline: the program must print its battles a second, and succeed")


@contextlib.contextmanager
def built(given: Path | None, ours: Path = SHIPPED) -> Iterator[Baseline]:
    """A given program has to build. Ours is skipped where it cannot."""
    if given and given.suffix != ".c":
        yield Baseline(given.resolve())
        return
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "war")
        failure = _compile(given or ours, program)
        if failure and given:
            raise ValueError(f"cannot compile {given}: {failure}")
        yield Baseline(None, failure) if failure else Baseline(program)


def _compile(source: Path, program: Path) -> str:
    """What went wrong, if anything did."""
    compiler = next(filter(shutil.which, _COMPILERS), None)
    if compiler is None:
        return f"there is no C compiler ({', '.join(_COMPILERS)})"
    command = [compiler, "-O3", "-march=native", str(source.absolute()), "-o", str(program)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return f"{compiler} failed: {done.stderr.strip()}" if done.returncode else ""
