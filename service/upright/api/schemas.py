"""The options and bodies that only HTTP has."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from upright.api.problems import Problem
from upright.options import BaseOptions
from upright.result import Degrees, Face, Method, Result


class PreviewOptions(BaseOptions):
    side: int = Field(640, ge=16, le=2048, description="The most pixels along the longer side.")
    page: int = Field(1, ge=1, description="Of a PDF, or a TIFF of several pages.")


class BatchSuccess(BaseModel):
    filename: str
    result: Result


class BatchFailure(BaseModel):
    filename: str
    error: Problem


BatchEntry = BatchSuccess | BatchFailure


class FixAnswer(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    method: Method
    result: Result = Field(description="The analysis of the photo as it was sent.")
    rotate_clockwise: Degrees = Field(description="The rotation applied to the first page.")
    dropped: list[str] = Field(description="What the corrected file no longer holds.")


class NormalizeAnswer(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    media_type: str
    width: int
    height: int
    faces: list[Face] | None = Field(description="In the frame of the picture that is returned.")
    rotate_clockwise: Degrees = Field(description="The rotation applied, after the photo's tag.")
    result: Result = Field(description="The analysis of the photo as it was sent.")


FORM_ANSWERS = FixAnswer, NormalizeAnswer
"""The JSON in the field `answer` of the responses that are forms."""


class Health(BaseModel):
    status: Literal["ok", "ready"]
