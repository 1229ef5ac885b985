"""Writes files whole or not at all, and tells files apart by identity, not by name."""

import ctypes
import errno
import os
import secrets
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from upright.errors import FileRefused

Identity = tuple[int, int | str]

NOTICEABLE = 4 * 10**9
"""Nanoseconds by which a correction moves a file's time on.

FAT stores even seconds, and backups of such disks are told to ignore a difference of two.
"""

COARSEST_CLOCK_NS = 2 * 10**9
"""FAT and SMB may give a file the same time after a second change within this span."""

_PREFIX, _SUFFIX, _LOCK = ".upright-", ".part", ".upright-lock"
_STARTED = time.time()
_COPYFILE_ACL, _COPYFILE_XATTR = 1, 4


class ChangedMeanwhile(FileRefused):
    """The file is no longer the one that was read."""


class Stamp(NamedTuple):
    """Changes with every write, even one that restores the modification time."""

    size: int
    mtime_ns: int
    ctime_ns: int


@dataclass(frozen=True)
class Rewrite:
    """A file as it was read, and what it is to hold."""

    path: Path
    old: bytes
    new: bytes
    as_read: os.stat_result | None
    """None if there is no such file yet."""

    @property
    def changes(self) -> bool:
        return self.new != self.old

    @property
    def noticeable_time(self) -> int:
        """Later than the file's, so that programs that compare times see the change.

        But only a little later, since its time places an undated scan in a timeline.
        """
        return (self.as_read.st_mtime_ns if self.as_read else 0) + NOTICEABLE


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def create(
    path: Path,
    chunks: Iterable[bytes],
    like: Path | None = None,
    *,
    mtime: int | None = None,
    overwrite: bool = False,
) -> None:
    """Make `path`, with the access and times of `like`. `FileExistsError` if it is taken."""
    with _staged(path, chunks, like, mtime) as part:
        if overwrite:
            _replace_even_read_only(part, path)
        else:
            _claim(part, path)
    if like and not like.stat().st_mode & stat.S_IWUSR:
        with suppress(OSError):
            shutil.copymode(like, path)


def replace(path: Path, data: bytes, as_read: os.stat_result, mtime: int) -> None:
    """Swap the content of `path`, unless it has changed since `as_read` was taken."""
    with _staged(path, [data], path, mtime) as part:
        require_unchanged(path, as_read)
        part.replace(path)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One change at a time in `folder`, among all runs and accounts.

    The lock of a killed run is released. Where the disk has no locks the work goes ahead, since a
    record's name can be claimed only once and a photo is replaced only if it is unchanged.
    """
    from filelock import FileLock

    path = folder / _LOCK
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(path, mode=0o666, poll_interval=0.005))
        try:
            yield
        finally:
            with suppress(OSError):  # A waiter sees that its file is gone, and makes another.
                path.unlink()


@contextmanager
def probes(folders: Iterable[Path]) -> Iterator[str]:
    """The name of an empty file in each folder, to see where else and how else it can be found."""
    name = f"{_PREFIX}{secrets.token_hex(8)}{_SUFFIX}"
    with ExitStack() as stack:
        for folder in folders:
            (folder / name).touch()
            stack.callback((folder / name).unlink, missing_ok=True)
        yield name


def identity(path: str | os.PathLike[str]) -> Identity | None:
    """The same for every name of a file or folder. None if there is nothing at `path`."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino or os.path.realpath(path)  # Some shares number no file.


def regular_status(path: Path) -> os.stat_result:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FileRefused(f"{path.name} is not an ordinary file")
    return status


def require_unchanged(path: Path, as_read: os.stat_result) -> os.stat_result:
    now = path.stat()
    if any(getattr(now, x) != getattr(as_read, x) for x in ("st_ino", "st_size", "st_mtime_ns")):
        raise changed_meanwhile(path)
    return now


def changed_meanwhile(path: Path) -> ChangedMeanwhile:
    return ChangedMeanwhile(f"another program changed {path.name} meanwhile; run this again")


def require_writable(path: Path) -> None:
    """Renaming over a file ignores its permissions, so they are honoured here."""
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise FileRefused(f"{path.name} is read-only; make it writable to have it changed")


def require_writable_folder(folder: Path) -> None:
    if not os.access(folder, os.W_OK):
        raise FileRefused(f"the folder {folder} is not writable")


def prepare_folder(folder: Path) -> None:
    """Find out before the work, and not after it, that results cannot go into `folder`."""
    if folder.exists() and not folder.is_dir():
        raise FileRefused(f"{folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    require_writable_folder(folder)


def copy_access(source: Path, target: Path) -> None:
    """Group, owner, permissions, attributes and times, as far as this user and disk allow."""
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    if sys.platform == "darwin":  # Finder's tags and comments. `copystat` copies only Linux's.
        flags = _COPYFILE_ACL | _COPYFILE_XATTR
        ctypes.CDLL(None).copyfile(os.fsencode(source), os.fsencode(target), None, flags)
    with suppress(OSError):
        shutil.copystat(source, target)


def sync_folder(folder: Path) -> None:
    """Make the names in `folder` survive a power cut, where a folder can be synced."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sweep(folder: Path) -> None:
    """Remove the part-written files that a killed run left. Newer ones are another run's."""
    with suppress(OSError):
        for part in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
            if part.stat().st_ctime < _STARTED:
                part.unlink()


def has_leftovers(folder: Path) -> bool:
    return any(folder.glob(f"{_PREFIX}*"))


@contextmanager
def _staged(
    path: Path, chunks: Iterable[bytes], like: Path | None, mtime: int | None
) -> Iterator[Path]:
    """A finished hidden file beside `path`, private until it is whole.

    Its owner may write to it whatever `like` says, since Windows removes no read-only file.
    """
    descriptor, name = tempfile.mkstemp(_SUFFIX, _PREFIX, path.parent)
    part = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL):
                    raise
        if like:
            copy_access(like, part)
        with suppress(OSError):
            part.chmod(like.stat().st_mode | stat.S_IWUSR if like else 0o666 & ~_umask())
        if mtime is not None:
            with suppress(OSError):
                os.utime(part, ns=(part.stat().st_atime_ns, mtime))
        yield part
    finally:
        part.unlink(missing_ok=True)


def _claim(part: Path, path: Path) -> None:
    try:
        path.hardlink_to(part)
    except OSError:  # The name is taken, or this is a memory card, which has no links.
        if os.path.lexists(path):
            raise FileExistsError(path) from None
        part.rename(path)


def _replace_even_read_only(part: Path, path: Path) -> None:
    try:
        part.replace(path)
    except PermissionError:  # Windows.
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
        part.replace(path)


@cache
def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
