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
    "blank",
]
Method = Literal["unchanged", "tag", "lossless", "reencoded"]
DEGREES: tuple[Degrees, ...] = (0, 90, 180, 270)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Box(Frozen):
    """Whole pixels, inside the picture, at full size."""

    x: int
    y: int
    width: int
    height: int


class Point(Frozen):
    """Pixels from the picture's top left corner, at full size. It may lie outside the picture."""

    x: float
    y: float


class Landmarks(Frozen):
    """Right and left are the person's own: an upright face has `right_eye` on the left."""

    right_eye: Point
    left_eye: Point
    nose: Point
    mouth_right: Point
    mouth_left: Point


class Face(Frozen):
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


class ImageInfo(Frozen):
    """The picture as displayed, after its orientation tag."""

    width: int
    height: int
    format: str | None = Field(description="Null for an array or an image made in memory.")
    exif_orientation: int


class Judgement(Frozen):
    """Which way is up, for a picture or for one print on it."""

    verdict: Verdict
    rotate_clockwise: Degrees | None = Field(
        description="Degrees that put the photo right. Null when undecided."
    )
    confidence: float = Field(description="The largest of `probabilities`.")
    probabilities: dict[str, float] = Field(
        description="Calibrated posterior for each value of `rotate_clockwise`."
    )


class Print(Judgement):
    corners: list[Point] = Field(
        description="Four, clockwise from the print's top left as it lies in the displayed scan."
    )
    skew: float = Field(description="Degrees by which it leans clockwise, from -45 to 45.")


class Result(Judgement):
    reason: Reason = Field(description="What settled the verdict, or why nothing did.")
    faces: list[Face] | None = Field(description="Most probable first. Null when not asked for.")
    prints: list[Print] | None = Field(
        None, description="For a scan of prints or an album page, each print in reading order."
    )
    skew: float | None = Field(
        None,
        description="Degrees by which the writing leans clockwise once the page is upright. "
        "Null without the option `skew`, or without lines of writing.",
    )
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
    """The rotation that was applied: to the first page, if there are several."""
    dropped: tuple[str, ...] = ()
    """What the corrected file no longer holds, such as "motion video"."""
    notices: tuple[str, ...] = ()
    """Sentences for the user, such as that a rotated page's OCR layer should be made again."""


@dataclass(frozen=True)
class Cut:
    """One print, cut out of a scan and set straight; or a whole picture that is no such scan."""

    data: bytes = field(repr=False)
    media_type: str
    corners: list[Point]
    """Where it lay in the displayed scan, clockwise from its top left."""
    result: Result
    """The answer for it as it lay. `data` is rotated by its `rotate_clockwise`, if it has one."""
    page: int = 1
    """The page of a PDF or a TIFF on which it lay, counted from 1."""
    doubtful: bool = False
    """Whether the outlines on its page should be checked by eye."""


@dataclass(frozen=True)
class Normalized:
    data: bytes = field(repr=False)
    media_type: str
    width: int
    height: int
    faces: list[Face] | None
    """Boxes and landmarks in the frame of `data`."""
    rotate_clockwise: Degrees
    """The rotation that was applied to the picture as it was displayed."""
    result: Result
    """The analysis of the photo as it came in."""
