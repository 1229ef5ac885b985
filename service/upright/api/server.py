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
from functools import partial
from pathlib import Path

from prometheus_client.multiprocess import mark_process_dead
from starlette.types import ASGIApp
from uvicorn import Config, Server
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from upright.api.logs import log_config
from upright.api.metrics import SHARED_FOLDER_VARIABLE
from upright.api.protocol import IgnoresUpgrades
from upright.api.settings import Settings
from upright.errors import UprightError


def serve(
    host: str | None = None,
    port: int | None = None,
    workers: int | None = None,
    model: Path | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT. An argument left as None comes from `UPRIGHT_*`."""
    settings = Settings.read(host=host, port=port, workers=workers, model=model)
    config = Config(
        partial(_load, settings),
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        http=IgnoresUpgrades,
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
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sys.exit(0))
        Server(config).run()
        return
    with tempfile.TemporaryDirectory(prefix="upright-metrics-") as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        supervisor = _Supervisor(config, [config.bind_socket()])
        supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        raise SystemExit(STARTUP_FAILURE)


def _load(settings: Settings) -> ASGIApp:
    # Imported here so that a supervisor never loads the numerical libraries.
    import cv2

    from upright.analysis.analyzer import Analyzer
    from upright.api.app import create_app
    from upright.api.memory import give_back, unmap_large_blocks

    if settings.workers > 1:
        _stop_with_supervisor()
    unmap_large_blocks()
    cv2.setNumThreads(0)  # Photos are worked on side by side, one thread each.
    logging.captureWarnings(True)
    logger = logging.getLogger("upright")
    try:
        analyzer = Analyzer(settings.model, settings.limits)
    except UprightError as error:
        logger.error("%s", error)
        raise SystemExit(STARTUP_FAILURE) from None
    fields = {"model": analyzer.model_id, "threads": settings.threads_per_worker}
    logger.info("Warming up; a first start also compiles the kernels", extra={"fields": fields})
    analyzer.warm_up()
    give_back()
    app = create_app(settings, analyzer)
    gc.freeze()  # Later collections, which stop every thread, then skip all that is loaded.
    return app


def _stop_with_supervisor() -> None:
    """A supervisor that is killed cannot stop its workers, so each watches for its end."""

    def watch(supervisor: multiprocessing.process.BaseProcess) -> None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(supervisor,), daemon=True).start()


class _Supervisor(Multiprocess):
    """Overrides a method that is not public: pyproject.toml bounds uvicorn's version."""

    def keep_subprocess_alive(self) -> None:
        """Also drop a dead worker's gauges, which would otherwise count for ever."""
        before = {process.pid for process in self.processes}
        super().keep_subprocess_alive()
        for pid in before - {process.pid for process in self.processes}:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]
