"""Judges a photo and corrects it. The client imports this module, so its imports stay light."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, cast

from pydantic import BeforeValidator, Field

from upright.options import MIN_CONFIDENCE_TO_WRITE, Options, _whole_number
from upright.photo.source import Limits, Source, read_bytes
from upright.result import Degrees, Result

Method = Literal["unchanged", "tag", "lossless", "reencoded"]
Mode = Literal["lossless", "pixels"]


class FixOptions(Options):
    faces: bool = Field(False, description="True: list the faces too, which is slower.")
    min_confidence: float = Field(
        MIN_CONFIDENCE_TO_WRITE, ge=0, le=1, description="Below it the photo is not turned."
    )
    rotate_clockwise: Annotated[Degrees, BeforeValidator(_whole_number)] | None = Field(
        None, description="Turn the picture, as displayed, by this much whatever the verdict."
    )
    mode: Mode = Field(
        "lossless",
        description="pixels: turn the pixels, for consumers that ignore tags. "
        "JPEG, AVIF and HEIC are then compressed again.",
    )


@dataclass(frozen=True)
class Fixed:
    data: bytes = field(repr=False)
    method: Method
    result: Result
    """The analysis of the photo as it came in."""
    rotate_clockwise: Degrees
    """The turn that was applied."""


def fix_photo(
    analyze: Callable[..., Result], source: Source, limits: Limits, **options: Any
) -> Fixed:
    """Turn the photo as `analyze` advises, or as the option `rotate_clockwise` says."""
    from upright.photo.correct import correct

    chosen = cast(FixOptions, FixOptions.parse(options))
    data = read_bytes(source, limits)
    result = analyze(data, **chosen.model_dump(include=set(Options.model_fields)))
    degrees = chosen.rotate_clockwise
    if degrees is None:
        degrees = result.rotate_clockwise or 0
    corrected, method = correct(data, degrees, chosen.mode, limits)
    return Fixed(corrected, method, result, degrees)
