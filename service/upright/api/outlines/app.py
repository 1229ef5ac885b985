"""The routes that the page's scans.js calls."""

import json
from pathlib import Path
from string import Template
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Query, Response
from pydantic import BaseModel, Field

from upright.api.outlines.session import OutlineSession, ScanChanges, ScanView
from upright.api.page import add_index, add_static
from upright.api.review.items import printable
from upright.api.review.server import jpeg_response, local_app
from upright.library.split_record import Quad

_STATIC = Path(__file__).parent / "static"
_MOST_OUTLINES = 200


class WriteRequest(BaseModel):
    revision: str
    """Of the scan on which the outlines were drawn."""
    outlines: Annotated[list[Quad], Field(max_length=_MOST_OUTLINES)] | None = None
    """None leaves them to the finder, or to an earlier run."""
    checked: bool = False
    """Whether a person has looked at them."""


def create_app(session: OutlineSession, folder: Path) -> FastAPI:
    app = local_app()
    setup = json.dumps({"source": "folder", "output": printable(str(folder))})
    template = Template((_STATIC / "index.html").read_text("utf-8"))
    add_index(app, template.substitute(setup=setup.replace("<", "\\u003c")))
    add_static(app)
    add_static(app, "outlines", _STATIC)

    async def listed(id: int) -> None:
        if id not in session:
            raise HTTPException(404)

    @app.get("/scans")
    async def scans(since: Annotated[int, Query(ge=0)] = 0) -> ScanChanges:
        return session.changes(since)

    @app.get("/scans/{id}/thumbnail", dependencies=[Depends(listed)])
    async def thumbnail(id: int) -> Response:
        return Response(session.thumbnail(id), media_type="image/jpeg")

    @app.get("/scans/{id}/picture", dependencies=[Depends(listed)])
    def picture(id: int) -> Response:
        return jpeg_response(lambda: session.picture(id))

    @app.put("/scans/{id}/prints", dependencies=[Depends(listed)])
    def write(id: int, request: WriteRequest) -> ScanView:
        return session.write(id, request.revision, request.outlines, checked=request.checked)

    return app
