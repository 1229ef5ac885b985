"""The answer: one shape for Python, HTTP and `--json`."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Degrees = Literal[0, 90, 180, 270]
Verdict = Literal["right_side_up", "upside_down", "sideways", "undecided"]
Reason = Literal[
    "faces",
    "scene",
    "faces_and_scene",
    "text",
    "no_evidence",
    "weak_evidence",
    "conflicting_evidence",
    "several_pictures",
]
Method = Literal["unchanged", "tag", "lossless", "reencoded"]
DEGREES: tuple[Degrees, ...] = (0, 90, 180, 270)


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Box(_Frozen):
    """Whole pixels, inside the picture, at full size."""

    x: int
    y: int
    width: int
    height: int


class Point(_Frozen):
    """Pixels from the picture's top left corner, at full size. It may lie outside the picture."""

    x: float
    y: float


class Landmarks(_Frozen):
    """Right and left are the person's own: an upright face has `right_eye` on the left."""

    right_eye: Point
    left_eye: Point
    nose: Point
    mouth_right: Point
    mouth_left: Point


class Face(_Frozen):
    box: Box = Field(description="In the picture as displayed, after its orientation tag.")
    upright_box: Box = Field(description="The same box after the photo's `rotate_clockwise`.")
    probability: float = Field(description="Calibrated posterior that the box holds a face.")
    rotate_clockwise: Degrees = Field(description="Degrees that put this face right.")
    landmarks: Landmarks | None = Field(
        None, description="In the frame of `box`. Null from a model without a refiner."
    )
    roll: float | None = Field(
        None, description="Degrees by which the head leans clockwise, from -180 to 180, or null."
    )


class ImageInfo(_Frozen):
    """The picture as displayed, after its orientation tag."""

    width: int
    height: int
    format: str | None = Field(description="Null for an array or an image made in memory.")
    exif_orientation: int


class Result(_Frozen):
    verdict: Verdict
    rotate_clockwise: Degrees | None = Field(
        description="Degrees that put the photo right. Null when undecided."
    )
    confidence: float = Field(description="The largest of `probabilities`.")
    probabilities: dict[str, float] = Field(
        description="Calibrated posterior for each value of `rotate_clockwise`."
    )
    reason: Reason = Field(description="What settled the verdict, or why nothing did.")
    faces: list[Face] | None = Field(description="Most probable first. Null when not asked for.")
    image: ImageInfo
    model: str = Field(description="A content hash of the model.")
    pages: list["Result"] | None = Field(
        None,
        description="For a PDF or a TIFF of several pages, an answer for each. "
        "The other fields are the first page's.",
    )


@dataclass(frozen=True)
class Fixed:
    data: bytes = field(repr=False)
    method: Method
    result: Result
    """The analysis of the photo as it came in."""
    rotate_clockwise: Degrees
    """The turn that was applied: to the first page, if there are several."""
    dropped: tuple[str, ...] = ()
    """What the corrected file no longer holds, such as "motion video"."""
