"""What the tiers found out about a page, before any prior is applied. It can be stored as JSON."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from upright.prints.outline import Outline
from upright.result import Frozen, ImageInfo, Reason

Row = Sequence[float]
"""A value for each rotation: 0, 1, 2 and 3 clockwise quarter turns."""
Kind = Literal["scene", "faces", "text"]

ZEROS: Row = (0.0,) * 4


class RegionEvidence(Frozen):
    """The evidence about one print on a scan, or about a whole page."""

    outline: Outline | None = None
    """Where the print lies in the page as displayed. None for the whole page."""
    support: dict[Kind, list[float]] = Field(default={})
    """What each kind of evidence adds to the log-likelihood of each rotation."""
    best_faces: list[float] = Field(default=list(ZEROS))
    """The probability of the clearest face at each rotation."""
    unused_tiers: list[str] = Field(default=[])
    """The tiers after the last one that ran. Another prior may call for them."""
    abstains: Reason | None = None
    """Why neither further tiers nor a prior may decide: it is blank, or its writing is unclear."""

    @property
    def log_likelihoods(self) -> list[float]:
        """Of each rotation, up to a constant."""
        return add_rows(ZEROS, *self.support.values())


class FaceEvidence(Frozen):
    """A detection, in pixels of the page as displayed."""

    box: tuple[float, float, float, float]
    quarters: int
    """The clockwise quarter turns that put this face right."""
    log_odds: float
    """That it is a face, if the page needs the same rotation."""
    landmarks: list[tuple[float, float]]
    """Five, or none from a model without a refiner."""
    roll_degrees: float


class PageEvidence(Frozen):
    image: ImageInfo
    from_camera: bool
    """Whether a camera wrote the exposure data and the orientation tag."""
    regions: list[RegionEvidence]
    """The prints on the page, or else the page itself."""
    faces: list[FaceEvidence] | None = None
    skew: float | None = None
    is_one_of_many: bool = False
    """Whether the page belongs to a PDF, or to a TIFF of several pages."""


def add_rows(*rows: Row) -> list[float]:
    return [sum(values) for values in zip(*rows, strict=True)]
