"""Finds a photo's XMP sidecar and records the orientation and the faces in it."""

import os
from collections import Counter
from functools import lru_cache
from pathlib import Path

from upright.cli import files
from upright.cli.xmp import Area, Packet
from upright.errors import FileRefused
from upright.photo.orientation import Orientation
from upright.result import Result

_MAX_BYTES = 32 * 2**20


def sidecar_of(photo: Path) -> Path:
    """`scan.jpg.xmp`, unless there is only a `scan.xmp` that can belong to no other file."""
    for suffix in (".xmp", ".XMP"):
        if os.path.lexists(full := photo.with_name(photo.name + suffix)):
            return full
    for suffix in (".xmp", ".XMP"):
        short = photo.with_suffix(suffix)
        if short.exists() and _owners(photo.absolute().parent)[photo.stem] == 1:
            return short
    return photo.with_name(f"{photo.name}.xmp")


def update(
    path: Path, result: Result, degrees: int | None, *, overwrite: bool, dry_run: bool
) -> tuple[bool, int | None]:
    """Whether the sidecar changed, and the orientation that was kept in place of ours, if any.

    An orientation that differs from the photo's own tag is somebody's choice, so it stays.
    """
    path = Path(os.path.realpath(path)) if path.exists() else path
    as_read = files.regular_status(path) if path.exists() else None
    try:
        if as_read and as_read.st_size > _MAX_BYTES:
            raise FileRefused(f"it is larger than {_MAX_BYTES >> 20} MiB")
        packet = Packet(path.read_bytes() if as_read else b"")
    except FileRefused as error:
        raise FileRefused(f"{path.name} is left alone: {error}; repair or remove it") from None

    tag = Orientation.from_exif(result.image.exif_orientation)
    changed, kept = False, None
    if degrees is not None:
        wanted, present = tag.then(Orientation.clockwise(degrees)).exif, packet.orientation
        if present not in (None, tag.exif, wanted) and not overwrite:
            kept = present
        elif present != wanted:
            packet.set_orientation(wanted)
            changed = True
    changed |= packet.add_faces(*_stored_areas(result, tag.inverse())) > 0

    if changed and as_read:
        files.require_writable(path)
    if changed and not dry_run:
        if as_read:  # Photo managers notice a changed sidecar by its time.
            files.replace(path, packet.to_bytes(), as_read, keep_times=False)
        else:
            files.create(path, [packet.to_bytes()])
    return changed, kept


def _stored_areas(result: Result, to_stored: Orientation) -> tuple[list[Area], int, int]:
    """MWG regions refer to the picture as stored, before any orientation is applied."""
    shown = result.image.width, result.image.height
    width, height = to_stored.size(*shown)
    areas = []
    for face in result.faces or ():
        box = face.box
        x, y, w, h = to_stored.box((box.x, box.y, box.width, box.height), *shown)
        areas.append(((x + w / 2) / width, (y + h / 2) / height, w / width, h / height))
    return areas, width, height


@lru_cache(maxsize=1)
def _owners(folder: Path) -> Counter[str]:
    """For each NAME, the number of files that could own NAME.xmp."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() != ".xmp")
    return Counter(name for path in paths for name in {path.stem, path.name})
