"""A photo's file, read once and opened at most once."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from upright.library.search import PhotoFile
from upright.once import once
from upright.photo.source import Limits, read_bytes

if TYPE_CHECKING:
    from upright.photo.decode import Photo


@dataclass
class Original:
    entry: PhotoFile
    as_read: os.stat_result
    data: bytes
    limits: Limits

    @staticmethod
    def read(entry: PhotoFile, limits: Limits) -> "Original":
        as_read = os.stat(entry.path)  # noqa: PTH116 (a Path would drop a trailing slash)
        return Original(entry, as_read, read_bytes(entry.path, limits), limits)

    @once
    def photo(self) -> "Photo":
        from upright.photo.decode import open_photo

        return open_photo(self.data, self.limits)
