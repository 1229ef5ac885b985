"""The time and memory of `upright fix --in-place` over a library, and of running it again (Linux).

    python -m benchmarks.cli_repeat [--files 100000] [--photos FOLDER]

The library repeats the JPEGs of FOLDER, or generated ones, 500 to a folder. Memory is the peak
proportional set size of the command and its workers; a run over 100 photos shows the model's part.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks.cli_memory import make_photos, megabytes


def make_library(folder: Path, count: int, source: Path | None) -> None:
    if source is None:
        make_photos(folder, count)
        return
    for number, photo in zip(range(count), cycle(sorted(source.rglob("*.jpg")))):
        (roll := folder / f"roll-{number // 500:03}").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, roll / f"scan-{number:05}.jpg")


def measure(folder: Path, cache: Path) -> tuple[float, float, float]:
    """Elapsed seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "upright", "fix", str(folder), "--in-place", "--quiet"]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    started, used, peak = time.perf_counter(), _cpu_seconds(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as child:
        while child.poll() is None:
            peak = max(peak, megabytes(psutil.Process(child.pid)))
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.5)
    if child.returncode:
        raise SystemExit(f"the command ended with {child.returncode}")
    return time.perf_counter() - started, _cpu_seconds() - used, peak


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--photos", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    print("| Run | Photos | Elapsed, s | CPU, s | Memory, MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        for name, count in (("Few", 100), ("First", arguments.files), ("Second", arguments.files)):
            if not (folder := Path(temporary, str(count))).exists():
                make_library(folder, count, arguments.photos)
            elapsed, cpu, memory = measure(folder, Path(temporary, "cache"))
            print(f"| {name} | {count:,} | {elapsed:.1f} | {cpu:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
