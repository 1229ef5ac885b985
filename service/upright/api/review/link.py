"""The address of one review. It needs no slow import, so it can be printed at once."""

import secrets
import socket


class Link:
    """Listens on loopback from the start: a browser that comes early waits for the server."""

    def __init__(self) -> None:
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.token, self.ticket = secrets.token_hex(16), secrets.token_hex(16)
        self.url = f"http://{self.host}/{self.token}/"
        self.ticket_url = f"http://{self.host}/{self.ticket}/"
        """Leads to `url`, once. For a browser's command line, which other accounts can read."""
