"""How much memory a worker has, how it is divided, and how it goes back to the system."""

import ctypes
import logging
import platform
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from upright.api.admission.capacity import KEPT_FOR_SMALL
from upright.api.settings import MIB, Settings

_UNCOUNTED = 48 * MIB
"""A margin for each worker's connections, thread stacks, and codecs that load on first use."""
_LEAST_ROOM = 128 * MIB
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Budgets:
    """One worker's bytes for bodies in transit or waiting, and for the work on photos."""

    upload: int
    decode: int

    @staticmethod
    def of(settings: Settings, in_use: int | None = None) -> "Budgets":
        """What the settings leave open is a part of the memory that a warm worker has free."""
        total = settings.memory or container_memory() or psutil.virtual_memory().total // 2
        idle = (psutil.Process().memory_info().rss if in_use is None else in_use) + _UNCOUNTED
        room = total // settings.workers - idle
        if room < _LEAST_ROOM:
            logging.getLogger("upright").warning(
                "Memory is short: allow each worker %d MiB or more", (idle + _LEAST_ROOM) // MIB
            )
            room = _LEAST_ROOM
        largest_body = max(settings.max_bytes, settings.max_batch_bytes) + KEPT_FOR_SMALL + MIB
        upload = settings.upload_memory or min(room // 5, largest_body)
        return Budgets(upload, settings.decode_memory or max(room - upload, room // 2))


def container_memory(root: Path = Path("/")) -> int | None:
    """The tightest limit of this process's control groups, if it is below the machine's memory."""
    groups, limits = root / "proc/self/cgroup", []
    for line in groups.read_text().splitlines() if groups.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):  # Version 2, and version 1.
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                file = root / "sys/fs/cgroup" / controllers / folder / name
                with suppress(OSError, ValueError):  # Outside the container, or "max".
                    limits.append(int(file.read_text()))
    return min((n for n in limits if n < psutil.virtual_memory().total), default=None)


def unmap_large_blocks() -> None:
    """Make freed pictures go back to the system.

    Left alone, glibc raises both thresholds as large blocks are freed, and then every thread
    keeps the most that it ever used.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4 * MIB)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 8 * MIB)


def release_free_pages() -> None:
    """Return to the system the free pages between blocks, which codecs leave behind."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
