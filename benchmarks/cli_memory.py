"""The memory of `upright` over a large folder tree, with a report being written.

    python -m benchmarks.cli_memory [--files 20000] [--command analyze|fix] [--keep-report FILE]

Memory is the proportional set size of the command and its workers together (Linux), so pages that
they share count once. Exits with 1 if it grows by more than `--allowed` MB after the first tenth.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from matplotlib.cbook import get_sample_data
from PIL import Image
from tqdm import tqdm


def make_photos(folder: Path, count: int) -> None:
    """500 x 375 crops of a portrait that Matplotlib ships, in all four turns, 500 to a folder."""
    portrait = Image.open(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    variants = []
    for number in range(40):
        buffer = io.BytesIO()
        crop = portrait.crop((0, 3 * number, 500, 3 * number + 375))
        crop.rotate(90 * number, expand=True).save(buffer, "JPEG", quality=85)
        variants.append(buffer.getvalue())
    for number in range(count):
        path = folder / f"roll-{number // 500:03}" / f"scan-{number:05}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(variants[number % len(variants)])


def megabytes(process: psutil.Process) -> float:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_full_info().pss
    return total / 1e6


def measure(command: list[str], count: int) -> tuple[dict[int, float], float]:
    """Megabytes by photos done, and the most seen while the report was put together."""
    marks = {count * tenth // 10 for tenth in range(1, 10)} | {count * 95 // 100}
    samples, at_end = {}, 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout
        process = psutil.Process(child.pid)
        for done, _ in zip(tqdm(range(1, count + 1), disable=None), child.stdout, strict=False):
            if done in marks:
                samples[done] = megabytes(process)
        while child.poll() is None:
            at_end = max(at_end, megabytes(process))
            time.sleep(0.02)
    if child.returncode:
        raise SystemExit(f"the command ended with {child.returncode}")
    return samples, at_end


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--command", choices=("analyze", "fix"), default="analyze")
    parser.add_argument("--allowed", type=float, default=15, metavar="MB")
    parser.add_argument("--keep-report", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        photos, report = Path(temporary, "photos"), Path(temporary, "report.html")
        make_photos(photos, arguments.files)
        command = [sys.executable, "-m", "upright", arguments.command, str(photos)]
        command += ["--json", "--report", str(report)]
        command += ["--in-place", "--no-cache"] if arguments.command == "fix" else []
        start = time.perf_counter()
        samples, at_end = measure(command, arguments.files)
        seconds, size = time.perf_counter() - start, report.stat().st_size
        if arguments.keep_report:
            shutil.copy(report, arguments.keep_report)

    print("| Photos done | Memory, MB |\n|---|---|")
    for done, used in samples.items():
        print(f"| {done:,} | {used:.0f} |")
    print(f"| writing the report | {at_end:.0f} |")
    growth = max(*samples.values(), at_end) - samples[min(samples)]
    print(f"\nGrowth {growth:.1f} MB; {seconds:.1f} s; report {size / 1e6:.1f} MB.")
    return int(growth > arguments.allowed)


if __name__ == "__main__":
    raise SystemExit(main())
