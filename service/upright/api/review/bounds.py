"""Keeps a review within the paths that it was given, wherever links may lead."""

import os
from collections.abc import Sequence
from pathlib import Path

from upright.errors import FileRefused
from upright.library.record import FOLDER
from upright.library.search import PhotoFile


class Bounds:
    def __init__(self, paths: Sequence[str]) -> None:
        self._tops = tuple(_as_prefix(path) for path in paths)

    def require(self, entry: PhotoFile) -> None:
        """Asked before each use, since a link may have taken a file's or a folder's place."""
        if not self._holds(entry.path):
            raise FileRefused("It leads outside the paths given")
        path = Path(entry.path)
        for name in filter(
            None, (FOLDER, f"{path.name}.xmp", f"{path.name}.XMP", entry.short_sidecar)
        ):
            beside = path.parent / name
            if beside.is_symlink() and not self._holds(beside):
                raise FileRefused(
                    f"{name}, beside it, is a link that leads outside the paths given"
                )

    def _holds(self, path: str | Path) -> bool:
        return _as_prefix(path).startswith(self._tops)


def _as_prefix(path: str | Path) -> str:
    return os.path.realpath(path).rstrip(os.sep) + os.sep
