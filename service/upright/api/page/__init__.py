"""Serves the page, for the service and for `upright review`."""

import json
from mimetypes import guess_type
from pathlib import Path
from string import Template
from typing import Literal

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import HTMLResponse

from upright.library import search
from upright.options import FixOptions, Options

_STATIC = Path(__file__).parent / "static"
_POLICY = (
    "default-src 'self'; img-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_REVALIDATE = {"Cache-Control": "no-cache"}
"""Without this, a browser could mix the modules of two releases."""


def add_page(app: FastAPI, source: Literal["uploads", "folder"] = "uploads") -> None:
    """`source` names the module that gives the page its photos."""
    setup = {
        "source": source,
        "options": FixOptions().model_dump(include=set(Options.model_fields), exclude_none=True),
        "names": {
            "extensions": sorted(search.ALL_EXTENSIONS),
            "foreign_folders": sorted({*search.SYSTEM_FOLDERS, *search.LIBRARY_SUFFIXES}),
        },
    }
    template = Template((_STATIC / "index.html").read_text("utf-8"))
    add_index(app, template.substitute(source=source, setup=json.dumps(setup)))
    add_static(app)


def add_index(app: FastAPI, html: str) -> None:
    """Serve `html` at the root, with a policy that lets it load nothing from elsewhere."""

    @app.get("/", include_in_schema=False)
    async def index() -> Response:
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY, **_REVALIDATE})


def add_static(app: FastAPI, prefix: str = "page", directory: Path = _STATIC) -> None:
    """Serve the files from memory, so that none waits for a thread while photos are judged."""
    files = {path.name: path.read_bytes() for path in directory.iterdir()}

    @app.get(f"/{prefix}/{{name}}", include_in_schema=False)
    async def file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name], headers=_REVALIDATE, media_type=guess_type(name)[0])
