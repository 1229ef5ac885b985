"""Errors as RFC 9457 problems."""

import logging
import traceback
from http import HTTPStatus

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from upright.errors import UprightError

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "1"},
}
_logger = logging.getLogger("upright")


class ClientGone(UprightError):
    """Ends the work for a client that has left. Only logs and metrics ever see it."""

    code = "client_gone"
    status = 499


class Problem(BaseModel):
    type: str = Field(description="Always `about:blank`: tell problems apart by `code`.")
    title: str = Field(description="The name of the HTTP status.")
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and the remedy, for people.")

    @staticmethod
    def new(status: int, code: str, detail: str) -> "Problem":
        title = "Client Closed Request" if status == 499 else HTTPStatus(status).phrase
        return Problem(type="about:blank", title=title, status=status, code=code, detail=detail)

    @staticmethod
    def of(error: Exception) -> "Problem":
        """The problem to report. An unforeseen error is logged, and not shown to the client."""
        if isinstance(error, UprightError):
            return Problem.new(error.status, error.code, str(error))
        if isinstance(error, HTTPException):
            code = HTTPStatus(error.status_code).name.lower()
            return Problem.new(error.status_code, code, f"{error.detail}. /docs lists the routes.")
        # Without its message, which might quote the upload.
        stack = "".join(traceback.format_tb(error.__traceback__))
        _logger.error("fault", extra={"fields": {"type": type(error).__name__, "stack": stack}})
        detail = "The service failed. Give its operator this response's X-Request-ID."
        return Problem.new(500, "internal_error", detail)


def problem_response(error: Exception) -> tuple[str, Response]:
    """The error's code, and the response that reports it."""
    problem = Problem.of(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.status)
    return problem.code, Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)
