"""The routes that the page's folder.js calls."""

from typing import Annotated

from fastapi import FastAPI, Query, Response

from upright.api.page import add_page
from upright.api.review.items import Changes, ChoiceRequest
from upright.api.review.server import jpeg_response, local_app
from upright.api.review.session import ChoiceReply, Session


def create_app(session: Session) -> FastAPI:
    app = local_app()
    add_page(app, "folder")

    @app.get("/photos")
    async def photos(since: Annotated[int, Query(ge=0)] = 0) -> Changes:
        return session.feed.since(since)

    @app.get("/photos/{id}/picture")
    def picture(id: str, side: Annotated[int, Query(ge=16, le=2048)] = 640) -> Response:
        return jpeg_response(lambda: session.picture(id, side))

    @app.put("/choices")
    def choose(requests: list[ChoiceRequest]) -> ChoiceReply:
        return session.choose(requests)

    return app
