"""Runs the service under uvicorn, in one process or several."""

import gc
import logging
import math
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import uvicorn
from prometheus_client.multiprocess import mark_process_dead
from starlette.types import ASGIApp

from upright.api.logs import log_config
from upright.api.metrics import SHARED_FOLDER_VARIABLE
from upright.api.settings import Settings
from upright.errors import UprightError

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
_STARTUP_FAILURE = 3
"""The exit status at which uvicorn stops, instead of starting the worker again."""


def serve(
    host: str | None = None,
    port: int | None = None,
    workers: int | None = None,
    model: Path | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT. An argument left as None comes from `UPRIGHT_*`."""
    settings = Settings.read(host=host, port=port, workers=workers, model=model)
    os.environ["UPRIGHT_WORKERS"] = str(settings.workers)  # For `load_worker`.
    os.environ["UPRIGHT_MODEL"] = str(settings.model or "")
    run = partial(
        uvicorn.run,
        f"{__name__}:{load_worker.__name__}",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        http="h11",  # httptools drops the body of a request that offers HTTP/2, as Java's do.
        ws="none",
        lifespan="off",
        log_config=log_config(settings.log_level),
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # Longer than a proxy's, which must be the one to close.
        timeout_graceful_shutdown=math.ceil(settings.upload_timeout) + 30,
    )
    if settings.workers == 1:
        # Uvicorn raises the signal again once it has drained. That is a clean exit.
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: sys.exit(0))
        run()
        return
    with tempfile.TemporaryDirectory(prefix="upright-metrics-") as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        run()
        if Path(folder, "failed").exists():
            raise SystemExit(_STARTUP_FAILURE)


def load_worker() -> ASGIApp:
    """Uvicorn calls this in each worker. A supervisor never loads the numerical libraries."""
    settings, logger = Settings.read(), logging.getLogger("upright")
    shared = Path(os.environ[SHARED_FOLDER_VARIABLE]) if settings.workers > 1 else None
    if shared:
        _forget_dead_workers(shared)
        threading.Thread(target=_stop_with_supervisor, daemon=True).start()

    import cv2

    from upright.analysis.analyzer import Analyzer
    from upright.api.admission.interruption import Shutdown
    from upright.api.admission.memory import release_free_pages, unmap_large_blocks
    from upright.api.app import create_app

    unmap_large_blocks()
    cv2.setNumThreads(0)  # Photos are worked on side by side, one thread each.
    logging.captureWarnings(True)
    try:
        analyzer = Analyzer(settings.model, settings.limits)
    except UprightError as error:
        logger.error("%s", error)
        if shared:
            (shared / "failed").touch()
        raise SystemExit(_STARTUP_FAILURE) from None
    fields = {"model": analyzer.model_id, "threads": settings.threads_per_worker}
    logger.info("Warming up; a first start also compiles the kernels", extra={"fields": fields})
    analyzer.warm_up()
    release_free_pages()
    shutdown = Shutdown()
    app = create_app(settings, analyzer, shutdown)
    _also_on_stop(shutdown.begin)
    gc.freeze()  # Later collections, which stop every thread, then skip all that is loaded.
    return app


def _also_on_stop(action: Callable[[], None]) -> None:
    """Chain `action` before uvicorn's handlers. ASGI tells an app only once requests have ended."""

    def handle(previous: Any, *arguments: object) -> None:
        action()
        previous(*arguments)

    for number in _STOP_SIGNALS:
        signal.signal(number, partial(handle, signal.getsignal(number)))


def _forget_dead_workers(shared: Path) -> None:
    """Drop the gauges of the worker that this one replaces, or they would count for ever."""
    for marker in shared.glob("*.pid"):
        if not psutil.pid_exists(int(marker.stem)):
            with suppress(FileNotFoundError):  # Another new worker was quicker.
                marker.unlink()
                mark_process_dead(marker.stem)  # type: ignore[no-untyped-call]
    (shared / f"{os.getpid()}.pid").touch()


def _stop_with_supervisor() -> None:
    """A supervisor that is killed cannot stop its workers, so each watches for its end."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
