"""How benchmarks measure, and what they report."""

import dataclasses
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from war_env import migrations

Work = Callable[[], float]  # does some work, and says how much

_ROUNDS = 15
_SECONDS_A_ROUND = 0.1


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Figure:
    """One measurement of `benchmark`.

    Args:
        what: Its name.
        value: In `unit`, or None if something that it needs is not installed.
        unit: Such as " s", or "x" for a ratio to a peer.
        at_least, under: Its target, if it has one.
        detail: What lies behind it, such as both speeds of a ratio.

    Example:
        >>> from war_env import experiments
        >>> experiments.Figure("first game", 1.2, " s", under=2).met
        True
    """

    what: str
    value: float | None
    unit: str
    at_least: float | None = None
    under: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool | None:
        """Whether it meets its target; None without a value or a target."""
        if self.value is None or (self.at_least is None and self.under is None):
            return None
        return (
            self.value >= self.at_least
            if self.at_least is not None
            else self.value < (self.under or 0)
        )


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def rate(work: Work) -> float:
    done, started = 0.0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < _SECONDS_A_ROUND:
        done += work()
    return done / elapsed


def ratio(
    what: str, ours: Work, peer_rate: Callable[[], float], unit: str, **target: float
) -> Figure:
    """The median over rounds in which we and the peer take turns, so that drift hits both."""
    ours(), peer_rate()
    rounds = [(rate(ours), peer_rate()) for _ in range(_ROUNDS)]
    own, peer = (statistics.median(side) for side in zip(*rounds, strict=True))
    value = statistics.median(own / peer for own, peer in rounds)
    return Figure(what, value, "x", detail=f"{own:,.0f} and {peer:,.0f} {unit} a second", **target)


# ru_maxrss would start from the parent's peak.
_EPILOGUE = """
import json, pathlib
status = pathlib.Path("/proc/self/status")
peak = int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024 if status.exists() else None
print(json.dumps([peak, globals().get("result")]))
"""


def run_python(*arguments: str, **variables: str) -> str:
    """What a new process prints."""
    command = [sys.executable, *arguments]
    child = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if child.returncode:
        raise OSError(f"a benchmark failed: {child.stderr.strip().rpartition(chr(10))[2]}")
    return child.stdout


def in_new_process(code: str, **variables: str) -> tuple[float, float | None, Any]:
    """Seconds, peak megabytes (on Linux), and the `result` that the code leaves."""
    started = time.perf_counter()
    peak, result = json.loads(run_python("-c", code + _EPILOGUE, **variables).splitlines()[-1])
    return time.perf_counter() - started, peak, result
