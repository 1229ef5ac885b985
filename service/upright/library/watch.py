"""Finds the files that arrive in some folders, once nothing writes to them any more.

It looks at the folders again and again, since a network share announces no changes.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from time import monotonic, sleep

from upright.library.companions import partners
from upright.library.files import Stamp, stamp_of
from upright.library.search import Found, PhotoFile

QUIET_SECONDS = 5.0
"""A file counts as complete when its size and times have stayed the same for so long."""
PAUSE_SECONDS = 1.0
_IDLE_FACTOR = 10
"""The pause is at least so many times as long as a search takes, to spare a large library."""


_Stamps = tuple[Stamp, ...]
"""Of a photo, and then of its raw file and video, which `--output` copies with it."""


class Watcher:
    def __init__(self, find: Callable[[], Found]) -> None:
        self._find = find
        self._waiting: dict[str, tuple[_Stamps, float]] = {}
        """The stamp of each new or changed file, and since when it has had it."""
        self._handled: dict[str, _Stamps] = {}
        self._reported_paths: set[str] = set()

    def arrivals(self, should_stop: Callable[[], bool]) -> Iterator[Found]:
        """Each file once, and again after each change. Those that are there already come first."""
        while not should_stop():
            started = monotonic()
            found = self.look()
            pause = max(PAUSE_SECONDS, _IDLE_FACTOR * (monotonic() - started))
            if found.entries or found.unreadable:
                yield found
            resume = monotonic() + pause
            while not should_stop() and (left := resume - monotonic()) > 0:
                sleep(min(left, 0.2))

    def wrote(self, path: str, status: os.stat_result) -> None:
        """The caller has changed this file itself, which is no arrival."""
        self._handled[path] = stamp_of(status), *self._handled.get(path, ())[1:]

    def knows(self, path: str) -> bool:
        """Whether the file was handed out and is still there."""
        return path in self._handled

    def look(self) -> Found:
        """Search once, and return the files that have become complete."""
        found, now, stamps = self._find(), monotonic(), {}
        for entry in found.entries:
            with suppress(OSError):
                stamps[entry.path] = tuple(stamp_of(os.stat(p)) for p in _files(entry))  # noqa: PTH116
        if not found.unreadable:  # A share that is away for a moment has lost no files.
            self._handled = {path: old for path, old in self._handled.items() if path in stamps}
        earlier, self._waiting = self._waiting, {}
        for path, stamp in stamps.items():
            if stamp != self._handled.get(path) and stamp[0].size:
                is_same = path in earlier and earlier[path][0] == stamp
                self._waiting[path] = earlier[path] if is_same else (stamp, now)
        quiet = {path for path, (_, since) in self._waiting.items() if now - since >= QUIET_SECONDS}
        busy = _open_for_writing() if quiet else set()
        entries = [
            entry
            for entry in found.entries
            if entry.path in quiet and busy.isdisjoint(map(os.path.realpath, _files(entry)))
        ]
        for entry in entries:
            self._handled[entry.path] = self._waiting.pop(entry.path)[0]
        unreadable = [fault for fault in found.unreadable if fault.path not in self._reported_paths]
        self._reported_paths = {fault.path for fault in found.unreadable}
        return replace(found, entries=entries, unreadable=unreadable, skipped=[])


def _files(entry: PhotoFile) -> list[str]:
    folder = os.path.dirname(entry.path)  # noqa: PTH120
    return [entry.path, *(os.path.join(folder, n) for n in partners(entry.companions))]  # noqa: PTH118


def _open_for_writing() -> set[str]:
    """The files that the programs on this machine are writing, as far as this account can see."""
    import psutil

    processes = psutil.process_iter(["open_files"], ad_value=None)
    opened = (file for process in processes for file in process.info["open_files"] or ())
    return {file.path for file in opened if getattr(file, "mode", "w") != "r"}
