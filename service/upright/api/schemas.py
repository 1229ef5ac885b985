"""Bodies that only HTTP has."""

from typing import Literal

from pydantic import BaseModel

from upright.api.problems import Problem
from upright.result import Result


class BatchSuccess(BaseModel):
    filename: str
    result: Result


class BatchFailure(BaseModel):
    filename: str
    error: Problem


BatchEntry = BatchSuccess | BatchFailure


class Health(BaseModel):
    status: Literal["ok", "ready"]
