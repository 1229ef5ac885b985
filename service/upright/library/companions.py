"""The files that belong with a photo: its sidecars, its raw file and its Live Photo video."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

# fmt: off
RAW = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".gpr", ".iiq", ".kdc", ".mef",
    ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf",
    ".srw", ".x3f",
})
# fmt: on
VIDEO = frozenset({".mov", ".mp4", ".mp"})
SIDECARS = frozenset({".xmp", ".aae", ".json", ".yml", ".pp3", ".dop"})
_COMPANIONS = RAW | VIDEO | SIDECARS


def folded(name: str) -> str:
    """The same for all names that a disk of Windows or macOS takes for one."""
    return unicodedata.normalize("NFC", name).casefold()


def stem(name: str) -> str:
    return os.path.splitext(name)[0]  # noqa: PTH122 (a Path for each file is slow)


def extension(name: str) -> str:
    return name[len(stem(name)) :].lower()


class Neighbours:
    """The names in one folder. Case does not count, as the folder may come from any disk."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._by_stem[folded(stem(name))].append(name)

    def companions(self, photo: str) -> tuple[str, ...]:
        """`a.xmp`, `a.jpg.xmp`, `a.CR2`, `a.MOV` and the like, and their own sidecars."""
        found = self._of(stem(photo)) + self._of(photo)
        found += [name for partner in partners(found) for name in self._of(partner)]
        return tuple(dict.fromkeys(name for name in found if name != photo))

    def short_sidecar(self, photo: str) -> str | None:
        """`a.xmp`, if it can belong to no file but `photo`. A video or an edit list claims none."""
        namesakes = [name for name in self._by_stem[folded(stem(photo))] if name != photo]
        packets = [name for name in namesakes if extension(name) == ".xmp"]
        rivals = [name for name in namesakes if extension(name) not in SIDECARS | VIDEO]
        return packets[0] if packets and not rivals else None

    def _of(self, start: str) -> list[str]:
        return [n for n in self._by_stem.get(folded(start), ()) if extension(n) in _COMPANIONS]


def partners(companions: Iterable[str]) -> list[str]:
    """The raw files and videos. They show the same picture, and Upright cannot rotate them."""
    return [name for name in companions if extension(name) in RAW | VIDEO]
