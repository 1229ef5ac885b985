"""The routes that the page's folder.js calls, and the server round them."""

from typing import Annotated

import uvicorn
from fastapi import Body, Depends, FastAPI, HTTPException, Query, Response
from starlette.types import ASGIApp

from upright.api.page import add_page
from upright.api.review.access import Access
from upright.api.review.items import Item, News, Trouble
from upright.api.review.link import Link
from upright.api.review.session import Session
from upright.errors import UprightError
from upright.result import Degrees


def serve(session: Session, link: Link) -> None:
    """Until SIGINT or SIGTERM. A choice that is being written is finished first."""
    config = uvicorn.Config(
        create_app(session, link),
        ws="none",
        lifespan="off",
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    with session.judging():
        uvicorn.Server(config).run([link.socket])


def create_app(session: Session, link: Link) -> ASGIApp:
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    add_page(app, "folder")

    async def listed(id: int) -> None:
        if id not in session:
            raise HTTPException(404)

    @app.get("/healthz")
    async def health() -> None:
        pass

    @app.get("/photos")
    async def photos(since: Annotated[int, Query(ge=0)] = 0) -> News:
        return session.feed.since(since)

    @app.get("/photos/{id}/picture", dependencies=[Depends(listed)])
    def picture(id: int, side: Annotated[int, Query(ge=16, le=2048)] = 640) -> Response:
        try:
            return Response(session.picture(id, side), media_type="image/jpeg")
        except (UprightError, OSError) as error:
            problem = Trouble.of("", error).model_dump_json()
            return Response(problem, 409, media_type="application/json")

    @app.put("/photos/{id}/choice", dependencies=[Depends(listed)])
    def choose(id: int, turn: Annotated[Degrees | None, Body(embed=True)] = None) -> Item:
        return session.choose(id, turn)

    return Access(app, link)
