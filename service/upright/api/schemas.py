"""Bodies that only HTTP has."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from upright.api.problems import Problem
from upright.result import Degrees, Method, Result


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


FORM_ANSWERS = (FixAnswer,)
"""The JSON in the field `answer` of the responses that are forms."""


class Health(BaseModel):
    status: Literal["ok", "ready"]
