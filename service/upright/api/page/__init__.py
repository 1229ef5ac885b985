"""Serves the page, for the service and for `upright review`."""

import json
from pathlib import Path
from string import Template
from typing import Literal

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from upright.library import search
from upright.options import FixOptions, Options

_STATIC = Path(__file__).parent / "static"
_POLICY = (
    "default-src 'self'; img-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_REVALIDATE = {"Cache-Control": "no-cache"}
"""Or after an upgrade a browser would mix the modules of two releases."""


def add_page(app: FastAPI, source: Literal["uploads", "folder"] = "uploads") -> None:
    """`source` names the module that gives the page its photos."""
    setup = {
        "source": source,
        "options": FixOptions().model_dump(include=set(Options.model_fields), exclude_none=True),
        "names": {
            "extensions": sorted({*search.PHOTO_EXTENSIONS, ".pdf"}),
            "foreign_folders": sorted({*search.SYSTEM_FOLDERS, *search.LIBRARY_SUFFIXES}),
        },
    }
    template = Template((_STATIC / "index.html").read_text("utf-8"))
    html = template.substitute(source=source, setup=json.dumps(setup))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY, **_REVALIDATE})

    app.mount("/page", _Files(directory=_STATIC))


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        return response
