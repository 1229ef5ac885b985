"""Start-up of `upright`, and its time for a folder on one core and on two (Linux).

    python -m benchmarks.cli_speed [--photos FOLDER] [--files 1000] [--repeats 5]

Each figure is the median wall time of the whole command.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.cli_memory import make_photos


def seconds(words: list[str], cpus: list[int], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "upright", *words],
            stdout=subprocess.DEVNULL,
            check=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        )
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, help="a folder of JPEGs (default: generated ones)")
    parser.add_argument("--files", type=int, default=1000, help="how many to generate")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    cpus, repeats = sorted(os.sched_getaffinity(0))[:2], arguments.repeats
    if len(cpus) < 2:
        raise SystemExit("this needs two CPUs")
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.photos or Path(temporary)
        if not arguments.photos:
            make_photos(folder, arguments.files)
        single = ["analyze", str(min(folder.rglob("*.jpg")))]
        seconds(single, cpus, 1)  # Compiles the kernels, if they are not cached.
        print("| Command | Seconds |\n|---|---|")
        print(f"| `upright --help` | {seconds(['--help'], cpus, repeats):.2f} |")
        print(f"| `upright analyze`, one photo | {seconds(single, cpus, repeats):.2f} |")
        for flags in ([], ["--no-faces"]):
            words = ["analyze", *flags, str(folder), "--json", "--quiet"]
            one, two = (seconds(words, cpus[:count], repeats) for count in (1, 2))
            label = f"`upright {' '.join(['analyze', *flags])}`, the folder"
            print(f"| {label}, one core | {one:.2f} |")
            print(f"| {label}, two cores | {two:.2f} ({one / two:.2f}x) |")


if __name__ == "__main__":
    main()
