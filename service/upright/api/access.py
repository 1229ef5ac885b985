"""Who may call what: with a key set, everything needs it unless it is listed here."""

import hmac

from starlette.datastructures import Headers
from starlette.types import Scope

from upright.errors import Unauthorized

_OPEN = frozenset({"/", "/docs", "/openapi.json", "/healthz", "/readyz"})
_OPEN_FOLDERS = ("/page/", "/docs/")


def route_of(scope: Scope) -> str:
    """The request's path, without the prefix that the app is mounted under."""
    path: str = scope["path"]
    prefix = scope.get("root_path", "")
    return path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path


def check_key(scope: Scope, key: bytes) -> None:
    route = route_of(scope)
    if route in _OPEN or route.startswith(_OPEN_FOLDERS):
        return
    headers = Headers(scope=scope)
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offers = (token.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
    if not any(hmac.compare_digest(offer.encode("latin-1"), key) for offer in offers):
        raise Unauthorized(
            "The API key is missing or wrong. Send it as `Authorization: Bearer KEY` or "
            "`X-API-Key: KEY`."
        )
