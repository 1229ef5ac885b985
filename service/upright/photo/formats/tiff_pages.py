"""Which of a TIFF's directories are pages, and which only repeat a page at another size."""

from collections.abc import Iterator

from PIL import TiffImagePlugin as Tags

from upright.photo.formats.exif import Directory, directory

_NEW_SUBFILE_TYPE, _SUBFILE_TYPE, _DNG_VERSION = 254, 255, 50706
_REDUCED_OR_MASK, _REDUCED = 0b101, 2
_MAX_DIRECTORIES = 20_000

Page = list[Directory]
"""A picture, followed by its pyramid levels, thumbnails and masks."""


def pages(data: bytes) -> list[Page]:
    first = Directory(data)
    found: list[Page] = []
    ahead: Page = []
    for picture, *children in () if is_raw(first) else chain(first):
        if _is_copy(picture) or (found and _is_next_level(found[-1][-1], picture)):
            (found[-1] if found else ahead).extend([picture, *children])
        else:
            found.append([picture, *ahead, *children])
            ahead = []
    return found or [[first]]


def is_raw(picture: Directory) -> bool:
    """A camera's raw file, whose other directories hold what only its maker understands."""
    return _DNG_VERSION in picture.entries or picture.block[8:11] == b"CR\x02"


def is_preview(picture: Directory) -> bool:
    return bool(picture.integer(_NEW_SUBFILE_TYPE) & 1)


def extents(picture: Directory) -> list[tuple[int, int]]:
    """Where each strip or tile starts and ends."""
    starts = picture.integers(Tags.STRIPOFFSETS) or picture.integers(Tags.TILEOFFSETS)
    lengths = picture.integers(Tags.STRIPBYTECOUNTS) or picture.integers(Tags.TILEBYTECOUNTS)
    return [(start, start + length) for start, length in zip(starts, lengths, strict=False)]


def chain(first: Directory) -> Iterator[list[Directory]]:
    """Each directory of the file's own chain, with the pictures that hang from it."""
    seen = {first.start}

    def follow(pointer: slice) -> Directory | None:
        if first.number(pointer) in seen or not (found := directory(first.block, pointer)):
            return None
        seen.add(found.start)
        if len(seen) > _MAX_DIRECTORIES:
            raise ValueError("too many directories")
        return found

    picture: Directory | None = first
    while picture:
        family, pointers = [picture], picture.pointers(Tags.SUBIFD)
        for pointer in pointers:
            if child := follow(pointer):
                family.append(child)
                pointers.append(child.link)
        yield family
        # Some programs leave rubbish as the link of their only directory.
        if picture is not first and picture.number(picture.link) >= len(first.block):
            raise EOFError
        picture = follow(picture.link)


def _is_copy(picture: Directory) -> bool:
    return bool(
        picture.integer(_NEW_SUBFILE_TYPE) & _REDUCED_OR_MASK
        or picture.integer(_SUBFILE_TYPE) == _REDUCED
        or not all(picture.size)
    )


def _is_next_level(larger: Directory, smaller: Directory) -> bool:
    """Some programs leave the levels of a pyramid unmarked. They are tiled, unlike scans."""
    sides = list(zip(larger.size, smaller.size, strict=True))
    return all(Tags.TILEWIDTH in level.entries for level in (larger, smaller)) and any(
        all(abs(large / factor - small) < 1 for large, small in sides) for factor in (2, 3, 4)
    )
