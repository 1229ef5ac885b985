"""The routes that the page's folder.js calls."""

from typing import Annotated

from fastapi import FastAPI, Query, Response

from upright.api.page import add_page
from upright.api.review.items import Changes, ChoiceRequest, Trouble
from upright.api.review.server import local_app
from upright.api.review.session import ChoiceReply, Session
from upright.errors import UprightError


def create_app(session: Session) -> FastAPI:
    app = local_app()
    add_page(app, "folder")

    @app.get("/photos")
    async def photos(since: Annotated[int, Query(ge=0)] = 0) -> Changes:
        return session.feed.since(since)

    @app.get("/photos/{id}/picture")
    def picture(id: str, side: Annotated[int, Query(ge=16, le=2048)] = 640) -> Response:
        try:
            return Response(session.picture(id, side), media_type="image/jpeg")
        except (UprightError, OSError) as error:
            problem = Trouble.of("", error).model_dump_json()
            return Response(problem, 409, media_type="application/json")

    @app.put("/choices")
    def choose(requests: list[ChoiceRequest]) -> ChoiceReply:
        return session.choose(requests)

    return app
