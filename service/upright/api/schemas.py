"""The options and bodies that only HTTP has."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from upright.api.problems import Problem
from upright.options import BaseOptions
from upright.result import Degrees, Face, Method, Point, Result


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
    notices: list[str] = Field(description="Sentences for the user about the corrected file.")


class NormalizeAnswer(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    media_type: str
    width: int
    height: int
    faces: list[Face] | None = Field(description="In the frame of the picture that is returned.")
    rotate_clockwise: Degrees = Field(description="The rotation applied, after the photo's tag.")
    result: Result = Field(description="The analysis of the photo as it was sent.")


class CutAnswer(BaseModel):
    filename: str = Field(description="Of its file, in the form or the ZIP.")
    media_type: str
    corners: list[Point] = Field(description="Where it lay, clockwise from its top left.")
    result: Result = Field(description="The answer for it as it lay. Its file is rotated by that.")
    page: int = Field(description="The page on which it lay, counted from 1.")
    doubtful: bool = Field(description="Whether the outlines on its page need checking by eye.")


class SplitAnswer(BaseModel):
    cuts: list[CutAnswer] = Field(description="In reading order.")


FORM_ANSWERS = FixAnswer, NormalizeAnswer, SplitAnswer
"""The JSON in the field `answer` of the responses that are forms."""


class Health(BaseModel):
    status: Literal["ok", "ready"]
