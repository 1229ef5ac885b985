"""One amendment to uvicorn's HTTP/1.1 protocol, which is not public: pyproject.toml bounds it."""

import sys
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class IgnoresUpgrades(HttpToolsProtocol):
    """Serves a request that offers another protocol as if it had not.

    Java's HttpClient and `curl --http2` offer HTTP/2 in this way, and the parser then drops
    their body. So the request is parsed again, without the offer.
    """

    _data = b""

    def data_received(self, data: bytes) -> None:
        self._data = data
        super().data_received(data)
        self._data = b""

    def _should_upgrade(self) -> bool:
        return self._get_upgrade() is not None

    def handle_websocket_upgrade(self) -> None:
        (body_start,) = cast(httptools.HttpParserUpgrade, sys.exception()).args
        head = [b"%b %b HTTP/1.1" % (self.parser.get_method(), self.url)]
        head += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*head, b"", self._data[body_start:]]))
