"""Writes files whole or not at all."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from upright.errors import FileRefused

_PREFIX, _SUFFIX = ".upright-", ".part"
_STARTED = time.time()


def create(
    path: Path, chunks: Iterable[bytes], like: Path | None = None, *, overwrite: bool = False
) -> None:
    """Make `path`, with the times and permissions of `like`. `FileExistsError` if it is taken."""
    with _staged(path, chunks, like) as part:
        if overwrite:
            part.replace(path)
            return
        try:
            path.hardlink_to(part)
        except OSError:  # The name is taken, or this is a memory card, which has no links.
            if os.path.lexists(path):
                raise FileExistsError(path) from None
            part.rename(path)


def replace(path: Path, data: bytes, as_read: os.stat_result, *, keep_times: bool = True) -> None:
    """Swap the content of `path`, unless it has changed since `as_read` was taken."""
    with _staged(path, [data], path) as part:
        if not keep_times:
            os.utime(part)
        if _version(path.stat()) != _version(as_read):
            raise FileRefused(f"another program changed {path.name} meanwhile; run this again")
        part.replace(path)


def require_writable(path: Path) -> None:
    """Renaming over a file ignores its permissions, so they are honoured here."""
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise FileRefused(f"{path.name} is read-only; make it writable to have it changed")


def prepare_folder(folder: Path) -> None:
    """Find out before the work, and not after it, that results cannot go into `folder`."""
    if folder.exists() and not folder.is_dir():
        raise FileRefused(f"{folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise FileRefused(f"{folder} is not writable; choose another folder")


def copy_access(source: Path, target: Path) -> None:
    """Group, owner, permissions, attributes and times, as far as this user and disk allow."""
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    with suppress(PermissionError):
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


def regular_status(path: Path) -> os.stat_result:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FileRefused(f"{path.name} is not an ordinary file")
    return status


@contextmanager
def _staged(path: Path, chunks: Iterable[bytes], like: Path | None) -> Iterator[Path]:
    """A finished hidden file beside `path`, private until it is whole."""
    descriptor, name = tempfile.mkstemp(_SUFFIX, _PREFIX, path.parent)
    part = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(descriptor)
        if like:
            copy_access(like, part)
        else:
            with suppress(PermissionError):
                part.chmod(0o666 & ~_umask())
        yield part
    finally:
        part.unlink(missing_ok=True)


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


@cache
def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
