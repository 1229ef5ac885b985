"""`upright review`: opens the page on the user's own photos, until Ctrl-C."""

import shlex
import signal
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from upright.api.review.link import Link
from upright.cli.terminal import say


def review(paths: Sequence[str], *, open_browser: bool, model: Path | None = None) -> int:
    for path in paths:
        Path(path).stat()
    link = Link()
    print(link.url, flush=True)
    say("Each choice is written to its file at once. Press Ctrl-C here when you have finished.")

    import cv2

    from upright.analysis.analyzer import Analyzer
    from upright.api.review.app import serve
    from upright.api.review.session import Session

    cv2.setNumThreads(0)  # Photos are worked on side by side, one thread each.
    session = Session(paths, Analyzer(model))
    if open_browser:  # With some browsers the call lasts until they close.
        threading.Thread(target=webbrowser.open, args=(link.ticket_url,), daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):  # Uvicorn raises the signal again once it has drained.
        serve(session, link)
    if count := session.files_changed:
        say(f"Settled {count:,} {'file' if count == 1 else 'files'}.")
        say(f"To take that back: upright undo {shlex.join(paths)}")
    return 0
