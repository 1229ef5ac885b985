"""Milliseconds a photo for each format and size, through each interface, at both efforts (Linux).

python -m benchmarks.interfaces
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import get_args

import cv2
import httpx

from benchmarks import cli_speed, formats
from benchmarks.server import running_server
from upright.analysis.analyzer import Analyzer
from upright.options import Effort

_COUNTS = {formats.SMALL: 100, formats.LARGE: 4}


def _median(work: Callable[[], object], count: int) -> float:
    return median(repeat(work, number=1, repeat=count))


def _command(call: str, effort: Effort, data: bytes, count: int) -> float:
    """What each further photo adds to a run, so without the start. `fix` writes copies."""

    def seconds(photos: int) -> float:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as output:
            for number in range(photos):
                Path(folder, str(number)).write_bytes(data)
            words = [call, folder, "--quiet", "--jobs", "1", "--effort", effort]
            words += ["--output", output] * (call == "fix")
            return cli_speed.seconds(words, sorted(os.sched_getaffinity(0)), 1)

    return (seconds(2 + 2 * count) - seconds(2)) / (2 * count)


def main() -> None:
    cv2.setNumThreads(0)
    analyzer = Analyzer()
    analyzer.warm_up()
    with (
        running_server(stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client,
    ):

        def python(call: str, effort: Effort, data: bytes, count: int) -> float:
            return _median(partial(getattr(analyzer, call), data, effort=effort), count)

        def http(call: str, effort: Effort, data: bytes, count: int) -> float:
            post = partial(client.post, f"/v1/{call}", params={"effort": effort}, content=data)
            return _median(lambda: post().raise_for_status(), count)

        interfaces = {"Python": python, "HTTP": http, "Command": _command}
        columns = [(call, name) for call in ("analyze", "fix") for name in interfaces]
        print(f"| File | MP | {' | '.join(f'`{call}`: {name}' for call, name in columns)} |")
        print("|---" * (2 + len(columns)) + "|")
        for (width, height), count in _COUNTS.items():
            for kind, data in formats.files((width, height)):
                cells = [kind, f"{width * height / 1e6:.1f}"]
                for call, name in columns:
                    seconds = partial(interfaces[name], call, data=data, count=count)
                    times = [1000 * seconds(effort) for effort in get_args(Effort)]
                    cells.append(" / ".join(f"{ms:.{int(ms < 10)}f}" for ms in times))
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
