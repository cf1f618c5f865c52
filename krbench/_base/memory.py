"""How much memory this process may still take."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")

# The most that this process may hold, where it is one of several workers.
share: int | None = None


def available_bytes() -> int:
    """The least room left under the machine's, the container's, Slurm's and ulimit's limits."""
    process = psutil.Process()
    used = process.memory_info()
    rooms = [psutil.virtual_memory().available, *_cgroup_rooms()]
    rooms += [limit - used.rss for limit in (share, *_slurm_limits()) if limit is not None]
    if hasattr(process, "rlimit"):  # Windows and macOS have no such limit
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        rooms += [] if address_space == psutil.RLIM_INFINITY else [address_space - used.vms]
    return max(0, min(rooms))


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.0f} GB" if size >= 1e11 else f"{size / 1e9:.3g} GB"


def _cgroup_rooms() -> Iterator[int]:
    """A limit may sit on this process's group or on any group above it."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, limit_file, held = _CGROUP_ROOT, "memory.max", "anon"
        elif "memory" in controllers.split(","):
            root, limit_file, held = _CGROUP_ROOT / "memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (root / part for part in (own, *own.parents)):
            try:
                limit = int((folder / limit_file).read_text())
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # no such group here, or its limit is "max"
                continue
            # Page cache is given back on demand, so only anonymous memory counts as used.
            yield limit - int(stats.get(held, 0))


def _slurm_limits() -> Iterator[int]:
    """Slurm may enforce its limit by polling, with no cgroup. Zero means the whole node."""
    cpus = int(os.environ.get("SLURM_CPUS_ON_NODE", "1"))
    for name, count in (("SLURM_MEM_PER_NODE", 1), ("SLURM_MEM_PER_CPU", cpus)):
        mebibytes = os.environ.get(name, "")
        if mebibytes.isdigit() and int(mebibytes):
            yield int(mebibytes) * count * 2**20
