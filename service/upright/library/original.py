"""A photo's file as it was found. It is read, opened and fingerprinted only on demand, and once."""

import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from upright.library import fingerprint
from upright.library.record import digest
from upright.library.search import PhotoFile
from upright.library.sidecar import Sidecar
from upright.once import once
from upright.photo.source import DEFAULT_LIMITS, Limits, read_bytes

if TYPE_CHECKING:
    from upright.library.judge import Examined
    from upright.photo.decode import Photo


class NeedsReading(Exception):
    """The answer depends on the content of a file that was not to be read."""


@dataclass
class Original:
    entry: PhotoFile
    as_read: os.stat_result
    limits: Limits = DEFAULT_LIMITS
    may_read: bool = True
    """False to find out whether the cache and the records are enough."""
    examined: "Examined | None" = None
    """The evidence, once a `Judge` has it."""
    fingerprints: dict[tuple[int, int], bytes] = field(default_factory=dict)
    """By page and side."""

    @staticmethod
    def at(entry: PhotoFile, limits: Limits = DEFAULT_LIMITS, may_read: bool = True) -> "Original":
        status = os.stat_result([0] * 10) if entry.is_stdin else os.stat(entry.path)  # noqa: PTH116
        return Original(entry, status, limits, may_read)

    @staticmethod
    def of(path: Path, limits: Limits = DEFAULT_LIMITS) -> "Original":
        """For a file that no search has found, and whose companions do not matter."""
        return Original.at(PhotoFile(str(path), path.name), limits)

    def with_content(self, data: bytes) -> "Original":
        """The same file, as if it had this content, which a correction may have made larger."""
        other = Original(self.entry, self.as_read, replace(self.limits, max_bytes=sys.maxsize))
        vars(other)["data"] = data
        return other

    @once
    def data(self) -> bytes:
        if not self.may_read:
            raise NeedsReading
        return read_bytes(sys.stdin.buffer if self.entry.is_stdin else self.entry.path, self.limits)

    @once
    def content(self) -> str:
        return digest(self.data)

    @once
    def photo(self) -> "Photo":
        from upright.photo.decode import open_photo

        return open_photo(self.data, self.limits)

    @once
    def sidecar(self) -> Sidecar:
        """`FileRefused` if there is one that is not XMP."""
        return Sidecar.of(self.entry)

    def fingerprint(self, page: int, side: int = fingerprint.SIDE) -> bytes:
        if (page, side) not in self.fingerprints:
            self.fingerprints[page, side] = fingerprint.fingerprint_of(self.photo.page(page), side)
        return self.fingerprints[page, side]
