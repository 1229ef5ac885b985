"""Drives a stock Firefox, which Playwright cannot, by its own Marionette protocol."""

import base64
import json
import socket
import subprocess
from contextlib import contextmanager

from tests.api.harness import eventually

ENTER, ARROW_RIGHT = "\ue007", "\ue014"


@contextmanager
def launched(program, profile, downloads):
    preferences = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
    }
    lines = (f"user_pref({json.dumps(pair)[1:-1]});" for pair in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))
    port = profile / "MarionetteActivePort"
    with subprocess.Popen([program, "--headless", "--marionette", "--profile", profile]) as process:
        try:
            eventually(lambda: port.exists() and port.read_text())
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 60) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("NewSession")
        self.call("SetTimeouts", implicit=30_000)

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def on(self, selector, command, **parameters):
        (element,) = self.call("FindElement", using="css selector", value=selector).values()
        return self.call(command, id=element, **parameters)

    def wait_for(self, selector, text):
        eventually(lambda: self.on(selector, "GetElementText") == text)

    def screenshot(self, selector):
        return base64.b64decode(self.on(selector, "TakeScreenshot"))

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        return json.loads(self._stream.read(int(length)))
