"""Finds the photos under the paths given, and a distinct output name for each."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from upright.cli.outcome import Job
from upright.errors import UnsupportedFormat

# Names decide, since a camera's raw files and an editor's backups look like photos inside.
_PHOTO = re.compile(
    r"\.(jpe?g|jpe|jfif?|jif|mpo|a?png|webp|tiff?|gif|bmp|dib|avifs?|hei[cf]s?|hif|p[bgpn]m)\Z",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"\.\d?[A-Za-z][\w~-]*\Z")
_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "__MACOSX"}
# Another program's database, which a change behind its back would contradict.
_LIBRARIES = (".photoslibrary", ".aplibrary", ".lrdata")


@dataclass
class Found:
    jobs: list[Job] = field(default_factory=list)
    skipped: int = 0
    unreadable: list[tuple[str, OSError]] = field(default_factory=list)


def find_photos(paths: Sequence[str], leave_out: Iterable[Path], *, by_target: bool) -> Found:
    """Each photo once. With `by_target`, a link and what it points to count as one photo."""
    found = Found()
    outputs = {os.path.realpath(folder) for folder in leave_out}
    places: dict[str, int] = {}

    def add(job: Job, real_folder: str, *, is_link: bool) -> None:
        key = real_folder + os.sep + os.path.split(job.path)[1]
        place = places.setdefault(
            os.path.realpath(key) if by_target and is_link else os.path.normpath(key),
            len(found.jobs),
        )
        if place == len(found.jobs):
            found.jobs.append(job)
        elif by_target and not found.jobs[place].named and (job.named or not is_link):
            found.jobs[place] = job

    for path in paths:
        given = Path(path)
        if not os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on a name too long)
            job = Job(path, given.name, named=True)
            add(job, os.path.realpath(given.parent), is_link=os.path.islink(path))  # noqa: PTH114
            continue
        top = given.resolve().name if len(paths) > 1 else ""
        for folder, entries in walk(path, found, outputs):
            real_folder, within = os.path.realpath(folder), Path(top, os.path.relpath(folder, path))
            prefix = f"{within}{os.sep}" if within.parts else ""
            for entry in entries:
                if _is_photo(entry):
                    add(
                        Job(entry.path, prefix + entry.name),
                        real_folder,
                        is_link=entry.is_symlink(),
                    )
                else:
                    found.skipped += 1
    return found


def walk(
    top: str, found: Found, leave_out: set[str]
) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
    """Each visible folder with its visible files, by name. Links to folders are not followed."""
    pending = [top]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if not entry.name.startswith(".")]
        except OSError as error:
            found.unreadable.append((folder, error))
            continue
        entries.sort(key=lambda entry: entry.name)
        yield folder, [entry for entry in entries if not entry.is_dir(follow_symlinks=False)]
        for entry in reversed(entries):
            if not entry.is_dir(follow_symlinks=False) or os.path.realpath(entry) in leave_out:
                continue
            if entry.name in _SYSTEM_FOLDERS or entry.name.endswith(_LIBRARIES):
                found.skipped += 1
            else:
                pending.append(entry.path)


def annotation_name(name: str) -> str:
    return name if name.lower().endswith((".jpg", ".jpeg")) else f"{name}.jpg"


def make_names_distinct(jobs: list[Job], as_written: Callable[[str], str]) -> None:
    """A second `scan.jpg` becomes `scan-2.jpg`. No photo loses its own name to such a one."""
    taken = {as_written(job.name) for job in jobs}
    if len(taken) == len(jobs):
        return
    counters: dict[str, Iterator[int]] = {}
    unclaimed = set(taken)
    for index, job in enumerate(jobs):
        if as_written(job.name) in unclaimed:
            unclaimed.remove(as_written(job.name))
            continue
        path, numbers = Path(job.name), counters.setdefault(job.name, count(2))
        names = (str(path.parent / f"{path.stem}-{number}{path.suffix}") for number in numbers)
        name = next(name for name in names if as_written(name) not in taken)
        jobs[index] = job._replace(name=name)
        taken.add(as_written(name))


def _is_photo(entry: os.DirEntry[str]) -> bool:
    try:
        if not entry.is_file():
            return False
        if _PHOTO.search(entry.name):
            return True
        if _EXTENSION.search(entry.name):
            return False

        from upright.photo.containers import container_of

        with Path(entry).open("rb") as file:
            container_of(file.read(64))
    except (OSError, UnsupportedFormat):
        return False
    return True
