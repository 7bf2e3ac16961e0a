"""How much memory this process may still take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroups 2 and 1


def spare_memory() -> int:
    """Bytes, under the machine's size, `ulimit` and cgroups. Other processes are not counted."""
    process = psutil.Process()
    used = process.memory_info()
    machine = psutil.virtual_memory().total + psutil.swap_memory().total
    spare = [limit - used.rss for limit in (machine, *_cgroup_limits())]
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                spare.append(limit - taken)
    return max(0, int(min(spare)))


def _cgroup_limits() -> Iterator[int]:
    """Those of our groups and of all above them. A container sees its own group as the root."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in _LIMIT_FILES:
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                file = _CGROUPS / controller / folder / _LIMIT_FILES[controller]
                with contextlib.suppress(OSError, ValueError):  # no limit is no file, or "max"
                    yield int(file.read_text())
