"""The options, declared once: keyword arguments, query parameters and flags all come from here."""

from collections import defaultdict
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from upright.errors import BadOption
from upright.result import Degrees

Mode = Literal["lossless", "pixels"]
Effort = Literal["fast", "thorough"]
Prior = Annotated[float, Field(gt=0, lt=1)] | Literal["auto"] | None

MIN_CONFIDENCE = 0.96
"""The default for reporting a verdict."""

MIN_CONFIDENCE_TO_WRITE = 0.985
"""The default for rotating a photo, where a mistake costs more."""


def _whole_number(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _degrees(value: object) -> object:
    """Degrees, or a list of them, as a query or a flag spells it: 90,0,180."""
    if isinstance(value, str) and "," in value:
        return [_whole_number(part.strip()) for part in value.split(",")]
    return _whole_number(value)


def _either(messages: list[str]) -> str:
    first, *others = dict.fromkeys(messages)
    return ", or ".join([first, *(other.removeprefix("Input should be ") for other in others)])


_EFFORT = "thorough: the large network for photos in doubt, and a closer search for faces."
_PRIOR = (
    "The share of such photos that is expected to be upright already, between 0 and 1. "
    "auto: most, if a camera wrote the exposure data and the orientation tag; else even odds."
)


class BaseOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: dict[str, Any], checked: Self | None = None) -> Self:
        """Validate `values`, raising `BadOption` with the name of each bad one.

        They amend `checked`, which is returned as it is if there are none.
        """
        if checked is not None:
            if not values:
                return checked
            values = checked.model_dump(exclude_unset=True) | values
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            wanted = defaultdict(list)  # An option of several types fails as each of them.
            for each in error.errors():
                wanted[each["loc"][0]].append(each["msg"])
            causes = (f"{name}: {_either(messages)}" for name, messages in wanted.items())
            raise BadOption("; ".join(causes)) from None


class Options(BaseOptions):
    faces: bool = Field(True, description="False: the verdict only, which is quicker.")
    evidence: Literal["all", "faces"] = Field("all", description="faces: decide from faces alone.")
    turns: Annotated[Literal[2, 4], BeforeValidator(_whole_number)] = Field(
        4, description="2: only right side up against upside down."
    )
    effort: Effort = Field("fast", description=_EFFORT)
    prior_upright: Prior = Field(None, description=_PRIOR)
    min_confidence: float = Field(
        MIN_CONFIDENCE, ge=0, le=1, description="Below it the verdict is undecided."
    )
    min_face_probability: float = Field(
        0.5, ge=0, le=1, description="Faces below it are not listed."
    )
    min_face_size: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="Smallest face width looked for, in pixels of the full picture. "
        "By default 24, or 1/40 of the longer side if that is more; at thorough, 16 or 1/60.",
    )
    skew: bool = Field(False, description="True: measure by how much the writing leans.")


class WritingOptions(Options):
    """The cautious defaults of every call that returns a file."""

    faces: bool = Field(False, description="True: list the faces too, which is slower.")
    effort: Effort = Field("thorough", description=_EFFORT)
    prior_upright: Prior = Field("auto", description=_PRIOR)
    min_confidence: float = Field(
        MIN_CONFIDENCE_TO_WRITE, ge=0, le=1, description="Below it the photo is not rotated."
    )


class FixOptions(WritingOptions):
    rotate_clockwise: Annotated[Degrees | tuple[Degrees, ...], BeforeValidator(_degrees)] | None = (
        Field(
            None,
            description="Rotate the picture, as displayed, by this much whatever the verdict. "
            "A list, such as 90,0,180, gives each page its own rotation.",
        )
    )
    mode: Mode = Field(
        "lossless",
        description="pixels: rotate the pixels, for consumers that ignore tags. "
        "JPEG, AVIF and HEIC are then compressed again.",
    )

    def chosen_degrees(self, page_count: int) -> tuple[Degrees, ...] | None:
        """`rotate_clockwise`, with a rotation for each page."""
        chosen = self.rotate_clockwise
        if isinstance(chosen, tuple) and len(chosen) != page_count:
            raise BadOption(
                f"rotate_clockwise has {len(chosen)} rotations for {page_count} pages. "
                "Give one for all pages, or one for each."
            )
        return (chosen,) * page_count if isinstance(chosen, int) else chosen


class NormalizeOptions(WritingOptions):
    faces: bool = Field(True, description="False: no list of faces, which is quicker.")
    effort: Effort = Field("fast", description=_EFFORT)
    format: Literal["jpeg", "webp", "png", "avif"] = Field("jpeg", description="Of the new file.")
    max_side: int = Field(
        2048, ge=1, le=16383, description="The longer side is reduced to this, and never enlarged."
    )
    quality: int | None = Field(
        None, ge=1, le=100, description="By default 85 for JPEG, 80 for WebP and 60 for AVIF."
    )
    rotate_clockwise: Annotated[Degrees, BeforeValidator(_whole_number)] | None = Field(
        None, description="Rotate the picture, as displayed, by this much whatever the verdict."
    )
    page: int = Field(1, ge=1, description="The page of a PDF or a TIFF, counted from 1.")


class SplitOptions(WritingOptions):
    """The options of `split`. They apply to each print."""
