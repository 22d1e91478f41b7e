"""Refusing work that cannot fit, before any memory is spent on it."""

import contextlib
import os
from pathlib import Path

_ASSUMED = 8 << 30  # where the system will not say
_SMALL = 64 << 20


def available_memory() -> int:
    """Bytes that this process can hope to get, within a container's limit if it has one."""
    available = _ASSUMED
    with contextlib.suppress(AttributeError, ValueError, OSError):
        available = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with contextlib.suppress(OSError, IndexError):
        meminfo = Path("/proc/meminfo").read_text()
        available = int(meminfo.split("MemAvailable:")[1].split()[0]) * 1024
    with contextlib.suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available


def gigabytes(size: int) -> str:
    if size >= 10**18:
        return f"about 10^{len(str(size)) - 10} GB"
    return f"{size / 1e9:,.1f} GB"


def require_memory(what: str, needed: int) -> None:
    if needed > _SMALL and needed > (available := available_memory()):
        raise ValueError(
            f"{what} would need {gigabytes(needed)} of memory, "
            f"and {gigabytes(available)} are available"
        )
