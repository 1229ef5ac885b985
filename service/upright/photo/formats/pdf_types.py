"""What the PDF child process answers. Both processes import this, so it imports no library."""

from typing import NamedTuple


class Refused(Exception):
    """Its argument is one of the reasons that `pdf_child` explains."""


class PageHeader(NamedTuple):
    """What is known of a page without reading its content."""

    width: float
    height: float
    units_per_inch: float
    largest_picture: tuple[int, int]
    """Width and height, in pixels."""
    picture_bytes: int
    """An upper estimate of the memory that decoding the page's pictures takes."""


class ScannedPicture(NamedTuple):
    dots_per_unit: float
    is_lossy: bool


class TextDirection(NamedTuple):
    """Directions are the clockwise rotation that makes text upright, in units of 90 degrees."""

    quarters: int | None = None
    """The direction of the visible text, if that settles the page."""
    has_upright_text: bool = False
    """Some of the page's own visible text is upright, whichever way the rest runs."""
    hidden_quarters: int | None = None
    """The direction of an OCR layer."""
