"""Refusing work that cannot fit, before any memory is spent on it."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from war_env.support.checks import TooLargeError

_SMALL = 64 << 20
# For each version of cgroups: its folder, its limit, its use, and the prefix of its statistics.
_CGROUP_1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
_CGROUP_2 = ("", "memory.max", "memory.current", "")


def available_memory() -> int:
    """Bytes that this process can still get: from the machine, its cgroups and its ulimits."""
    import psutil  # only large jobs ask

    return max(0, min([psutil.virtual_memory().available, *room_in_cgroups(), *_room_in_ulimits()]))


def room_in_cgroups(root: Path = Path("/")) -> Iterator[int]:
    """What is left under each limit of a container or a Slurm job. Any enclosing one counts."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        memberships = ["0::/"]
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, use, prefix = _CGROUP_1 if controllers else _CGROUP_2
        own = PurePosixPath(name.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / mount / group
            with contextlib.suppress(OSError, ValueError):  # not visible, or no limit
                yield int((folder / limit).read_text()) - _in_use(folder, use, prefix)


def _in_use(folder: Path, use: str, prefix: str) -> int:
    """Return a cgroup's memory in use, without cached files, which are given up on demand."""
    used = 0
    with contextlib.suppress(OSError, ValueError):
        used = int((folder / use).read_text())
        counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
        used -= sum(int(counts.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return max(used, 0)


def _room_in_ulimits() -> Iterator[int]:
    if sys.platform == "linux":  # no other system enforces them
        import resource

        import psutil

        used = psutil.Process().memory_info()
        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - taken


def gigabytes(size: int) -> str:
    if size >= 10**18:
        return f"about 10^{len(str(size)) - 10} GB"
    return f"{size / 1e9:,.{1 if size >= 10**9 else 2}f} GB"


def require_memory(what: str, needed: int, advice: str = "") -> None:
    """Raise a ValueError, which ends in `advice`, unless `needed` bytes can be had for `what`."""
    if needed > _SMALL and needed > (available := available_memory()):
        cause = (
            f"{what} would need {gigabytes(needed)} of memory, "
            f"and {gigabytes(available)} are available"
        )
        raise TooLargeError(cause, advice)
