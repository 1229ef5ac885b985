"""A JPEG of a photo, for formats that browsers cannot show."""

import io
from typing import Self

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from upright.errors import BadOption
from upright.photo.decode import Photo


class PreviewOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    side: int = Field(640, ge=16, le=2048, description="The most pixels along the longer side.")
    page: int = Field(1, ge=1, description="Of a PDF, or a TIFF of several pages.")

    @classmethod
    def parse(cls, values: dict[str, str]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadOption(f"{first['loc'][0]}: {first['msg']}") from None


def preview(photo: Photo, side: int) -> bytes:
    """The photo as displayed, at most `side` pixels long."""
    picture = Image.fromarray(photo.pixels(side))
    picture.thumbnail((side, side))
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
