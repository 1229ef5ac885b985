"""The routes that the page's folder.js calls, and the server round them."""

from typing import Annotated

from fastapi import Body, Depends, FastAPI, HTTPException, Query, Response

from upright.api.page import add_page
from upright.api.review import server
from upright.api.review.access import Access
from upright.api.review.items import Item, News, Trouble
from upright.api.review.link import Link
from upright.api.review.session import Session
from upright.errors import UprightError
from upright.result import Degrees


def serve(session: Session, link: Link, *, open_browser: bool = False) -> None:
    with session.judging():
        server.serve(_routes(session), link, open_browser=open_browser)


def create_app(session: Session, link: Link) -> Access:
    return Access(_routes(session), link)


def _routes(session: Session) -> FastAPI:
    app = server.local_app()
    add_page(app, "folder")

    async def listed(id: int) -> None:
        if id not in session:
            raise HTTPException(404)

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

    return app
