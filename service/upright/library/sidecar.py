"""Finds a photo's XMP sidecar, and works out what it is to hold."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from upright.errors import FileRefused
from upright.library import files
from upright.library.files import Rewrite
from upright.library.search import PhotoFile
from upright.photo.orientation import Orientation
from upright.photo.xmp import Area, XmpPacket
from upright.result import Result

if TYPE_CHECKING:
    from upright.photo.decode import Photo

_MAX_BYTES = 32 << 20


def path_of(entry: PhotoFile) -> Path:
    """`scan.jpg.xmp`, unless there is only a `scan.xmp` that can belong to no other file."""
    photo = Path(entry.path)
    for suffix in (".xmp", ".XMP"):
        if os.path.lexists(full := photo.with_name(photo.name + suffix)):
            return full
    return photo.with_name(entry.short_sidecar or f"{photo.name}.xmp")


@dataclass(frozen=True)
class Sidecar:
    path: Path
    as_read: os.stat_result | None
    """None if the photo has no sidecar."""
    data: bytes

    @staticmethod
    def of(entry: PhotoFile) -> "Sidecar":
        """`FileRefused` if there is one that is not XMP."""
        path = path_of(entry)
        if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises on a name too long)
            return Sidecar(path, None, b"")
        as_read = files.regular_status(path)
        try:
            if as_read.st_size > _MAX_BYTES:
                raise FileRefused(f"it is larger than {_MAX_BYTES >> 20} MiB")
            XmpPacket(data := path.read_bytes())
        except FileRefused as error:
            raise FileRefused(f"{path.name} is left alone: {error}; repair or remove it") from None
        return Sidecar(path, as_read, data)

    @property
    def orientation(self) -> int | None:
        return XmpPacket(self.data).orientation if self.data else None

    def following(self, tag: int, change: Orientation, *, by_tag: bool) -> Rewrite:
        """In step with the photo, which had `tag` and is changed by a new one or by its pixels."""
        packet, total = XmpPacket(self.data), Orientation.from_exif(tag).then(change)
        changed = packet.follow(total.exif, Orientation()) if by_tag else packet.follow(1, total)
        return self._rewrite(packet if changed else None)

    def correcting(
        self,
        open_photo: Callable[[], "Photo"],
        result: Result,
        change: Orientation | None,
        *,
        for_faces: bool,
    ) -> Rewrite:
        """The sidecar with the new orientation and the faces, if the orientation changes.

        With `for_faces` the faces are written even if it does not.
        """
        tag = result.image.exif_orientation
        present = self.orientation or tag
        wanted = Orientation.from_exif(tag).then(change).exif if change else present
        rotates = wanted != present
        if not (rotates or (for_faces and result.faces)):
            return self._rewrite(None)
        photo = open_photo()
        packet = XmpPacket(self.data) if self.data.strip() else _own_metadata(photo)
        if rotates or (not self.as_read and packet.orientation):
            packet.set_orientation(wanted)
        # A sidecar's regions take the place of the photo's own, which may have names.
        hides = b"RegionList" in photo.xmp and b"RegionList" not in packet.to_bytes()
        added = 0 if hides else packet.add_faces(*_stored_areas(result))
        return self._rewrite(packet if rotates or added else None)

    def _rewrite(self, packet: XmpPacket | None) -> Rewrite:
        return Rewrite(
            self.path, self.data, packet.to_bytes() if packet else self.data, self.as_read
        )


def _own_metadata(photo: "Photo") -> XmpPacket:
    """What a new sidecar starts from, since programs that read one pass over the photo's own."""
    try:
        packet = XmpPacket(photo.xmp)
    except FileRefused as error:
        raise FileRefused(
            f"a sidecar would hide the photo's own XMP, which cannot be copied: {error}; "
            "use --in-place or --output"
        ) from None
    packet.add_description(photo.description)
    return packet


def _stored_areas(result: Result) -> tuple[list[Area], int, int]:
    """MWG regions refer to the picture as stored, before any orientation is applied."""
    to_stored = Orientation.from_exif(result.image.exif_orientation).inverse()
    shown = result.image.width, result.image.height
    width, height = to_stored.size(*shown)
    areas = []
    for face in result.faces or ():
        box = face.box
        x, y, w, h = to_stored.box((box.x, box.y, box.width, box.height), *shown)
        areas.append(((x + w / 2) / width, (y + h / 2) / height, w / width, h / height))
    return areas, width, height
