"""What a file says about its picture, in EXIF, XMP and IPTC. Damaged parts are passed over."""

from dataclasses import dataclass

from upright.photo.description import decode_text
from upright.photo.formats import exif, raw_xmp

INCH_IN_METRES = 0.0254

_MAKE, _MODEL, _EXPOSURE_TIME, _SHUTTER_SPEED, _FILE_SOURCE = 271, 272, 33434, 37377, 41728
_INCHES = {2: 1, 3: 2.54}
"""The length of an inch in each of EXIF's resolution units."""
_SCANNERS = (b"\1", b"\2")


@dataclass(frozen=True, slots=True)
class Metadata:
    first: exif.Directory | None = None
    """The first EXIF directory, or the directory of a TIFF page."""
    xmp: bytes = b""
    iptc: bytes = b""
    """IPTC records, bare or among Photoshop's resources."""
    malformed: bool = False
    """The EXIF block has its prefix twice, which only some programs tolerate."""
    misplaced: bool = False
    """The EXIF block lies where browsers do not look."""
    sets_orientation: bool = True
    """False where the container states the orientation, and EXIF and XMP only repeat it."""
    icc_profile: bytes = b""
    primaries: int | None = None
    """The number of the colour primaries in ITU-T H.273, where the file gives one."""
    density: tuple[float, float] | None = None
    """Dots per inch across and down, where the container has a field of its own for them."""

    @property
    def exif_tag(self) -> int | None:
        return self.first.orientation if self.first else None

    @property
    def tag(self) -> int:
        """The orientation. XMP's counts only where EXIF has none."""
        return self.exif_tag or raw_xmp.orientation(self.xmp) or 1

    @property
    def is_disputed(self) -> bool:
        """Whether a fault in the EXIF block makes programs read different orientations."""
        twice = self.first is not None and self.first.states_two_orientations
        return self.sets_orientation and (twice or (self.malformed and self.tag != 1))

    @property
    def is_missed_by_browsers(self) -> bool:
        return self.sets_orientation and self.tag != 1 and (self.misplaced or self.exif_tag is None)

    @property
    def extras(self) -> set[str]:
        return {"thumbnail"} if self.first and self.first.number(self.first.link) else set()

    @property
    def has_exposure(self) -> bool:
        """Whether EXIF has an exposure time, and its `FileSource` does not name a scanner."""
        if self.first is None:
            return False
        details = self.first.child(exif.EXIF_DIRECTORY) or self.first
        exposed = not details.entries.keys().isdisjoint((_EXPOSURE_TIME, _SHUTTER_SPEED))
        return exposed and details.value(_FILE_SOURCE)[:1] not in _SCANNERS

    @property
    def camera(self) -> str:
        names = (self.first.value(tag) for tag in (_MAKE, _MODEL)) if self.first else ()
        return " ".join(map(decode_text, names)).strip()

    @property
    def dpi(self) -> tuple[float, float] | None:
        """Dots per inch across and down the stored picture."""
        stated = self.density
        if stated is None and self.first:
            scale = _INCHES.get(self.first.integer(exif.RESOLUTION_UNIT, 2), 0)
            across, down = map(self.first.fraction, (exif.X_RESOLUTION, exif.Y_RESOLUTION))
            stated = across * scale, down * scale
        return stated if stated and 1 <= min(stated) <= max(stated) < 1 << 16 else None

    @property
    def is_adobe_rgb(self) -> bool:
        """Cameras state Adobe RGB without a profile, as the DCF option file "R03"."""
        details = self.first and self.first.child(exif.EXIF_DIRECTORY)
        interoperability = details and details.child(exif.INTEROPERABILITY_DIRECTORY)
        return interoperability is not None and interoperability.value(1).startswith(b"R03")
