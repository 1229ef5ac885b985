"""Folders of results: a name of its own for each photo, and never the place of an original."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, zip_longest
from pathlib import Path

from upright.errors import BadOption, FileRefused
from upright.library import files
from upright.library.companions import folded, stem
from upright.library.search import Found, PhotoFile

Places = Callable[[PhotoFile], dict[str, str]]
"""For a photo, each name that it takes in the folder, and the file that this comes from."""

_PIECE = 1 << 20


def copies(entry: PhotoFile) -> dict[str, str]:
    """The `Places` of a photo and its companions. They follow it if it is renamed."""
    (folder, old), (within, new) = os.path.split(entry.path), os.path.split(entry.name)
    suffix = new[len(stem(old)) : len(stem(new))]
    places = {entry.name: entry.path}
    for name in entry.companions:
        renamed = name[: len(stem(old))] + suffix + name[len(stem(old)) :]
        places[os.path.join(within, renamed)] = os.path.join(folder, name)  # noqa: PTH118
    return places


def with_distinct_names(
    entries: Sequence[PhotoFile], folder: Path, places: Places
) -> list[PhotoFile]:
    """A second `scan.jpg` becomes `scan-2.jpg`. No photo loses its own name to such a one."""
    names = {name for entry in entries for name in places(entry)}
    alike = len({*map(folded, names)}) < len(names)
    spelling = folded if alike and _is_case_blind(folder) else str
    owners: dict[str, str] = {}

    def claim(entry: PhotoFile) -> bool:
        wanted = {spelling(name): source for name, source in places(entry).items()}
        if free := all(owners.get(name, source) == source for name, source in wanted.items()):
            owners.update(wanted)
        return free

    numbers: dict[str, Iterator[int]] = {}

    def renamed(entry: PhotoFile) -> PhotoFile:
        start, end = stem(entry.name), entry.name[len(stem(entry.name)) :]
        counter = numbers.setdefault(entry.name, count(2))
        return next(filter(claim, (entry._replace(name=f"{start}-{n}{end}") for n in counter)))

    kept = [claim(entry) for entry in entries]
    return [entry if keeps else renamed(entry) for entry, keeps in zip(entries, kept, strict=True)]


def refuse_originals(
    entries: Sequence[PhotoFile], folder: Path, places: Places, *, may_write: bool
) -> None:
    """Raise if a result would land on a file of the run, by whatever name it is reached."""
    taken = [p for e in entries for name in places(e) if os.path.lexists(p := folder / name)]
    if not taken:
        return
    sources = [Path(source) for entry in entries for source in copies(entry).values()]
    homes = {path.parent for path in sources} | {
        p.resolve().parent for p in sources if p.is_symlink()
    }
    originals, known = {*map(files.identity, sources)} - {None}, {*map(files.identity, homes)}
    # Another hard link to an original may be replaced, and the original stays.
    lands = any(
        files.identity(path) in originals
        and (path.stat().st_nlink == 1 or files.identity(path.parent) in known)
        for path in taken
    )
    unknown = {path.parent for path in taken if files.identity(path.parent) not in known}
    if lands or (may_write and _shows_in(unknown, homes)):
        raise BadOption(f"{folder} holds the photos themselves; choose another folder")


def lies_among(folder: Path, found: Found) -> bool:
    """Whether `folder` may hold originals, since it lies within a folder that was searched.

    The search tells by identity, so this holds for a folder that is mounted elsewhere too.
    """
    real = folder.resolve()
    return any(files.identity(path) in found.folders - {None} for path in (real, *real.parents))


def left_behind(found: Found) -> list[str]:
    """What was met in the folders, and is neither a photo nor a photo's companion."""
    copied = {path for entry in found.entries for path in copies(entry).values()}
    return [path for path in dict.fromkeys(found.skipped) if path not in copied]


def write(
    target: Path,
    content: bytes | Path,
    like: Path | None,
    *,
    mtime: int | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    advice: str | None = None,
) -> None:
    """A file that holds `content` already is left as it is, so a stopped run can be repeated."""
    if holds(target, content):
        return
    try:
        if os.path.lexists(target) and not overwrite:
            raise FileExistsError
        if not dry_run:
            target.parent.mkdir(parents=True, exist_ok=True)
            files.create(target, _pieces(content), like, mtime=mtime, overwrite=overwrite)
    except FileExistsError:
        if not holds(target, content):  # Or another worker has just made it.
            advice = advice or "remove it, or pass --overwrite"
            raise FileRefused(f"{target} exists and differs; {advice}") from None


def is_copy_of(path: Path, source: Path) -> bool:
    """Whether `path` was given the size and time of `source` after that last changed.

    This spares reading both when a run is repeated.
    """
    try:
        copy, original = files.stamp_of(path.stat()), files.stamp_of(source.stat())
    except OSError:
        return False
    return copy[:2] == original[:2] and copy.ctime_ns > max(original.ctime_ns, copy.mtime_ns)


def holds(path: Path, content: bytes | Path) -> bool:
    if isinstance(content, Path) and is_copy_of(path, content):
        return True
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    if not path.is_file() or path.stat().st_size != size:
        return False
    return all(ours == theirs for ours, theirs in zip_longest(_pieces(content), _pieces(path)))


def _pieces(content: bytes | Path) -> Iterator[bytes]:
    if isinstance(content, bytes):
        yield from (content[start : start + _PIECE] for start in range(0, len(content), _PIECE))
    else:
        with content.open("rb") as file:
            yield from iter(partial(file.read, _PIECE), b"")


def _shows_in(folders: Iterable[Path], homes: Iterable[Path]) -> bool:
    """Whether a file made in one of `folders` appears in one of `homes`.

    A folder has two identities on a share that is mounted twice, or on a case-blind FUSE disk.
    """
    with files.probes(folder for folder in folders if os.access(folder, os.W_OK)) as name:
        return any(os.path.lexists(home / name) for home in homes)


def _is_case_blind(folder: Path) -> bool:
    nearest = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
    )
    with files.probes([nearest]) as name:
        return (nearest / name.upper()).exists()
