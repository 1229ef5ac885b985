"""How soon `upright review` opens a large folder, and how fast its photos can be accepted.

python -m benchmarks.review FOLDER_OF_JPEGS [--files 20000] [--accept 50]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from time import perf_counter

import psutil
from playwright.sync_api import Page, sync_playwright

_DISPLAY_MS = 210
"""Just over the time for which the page shows a photo before it can be accepted."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--accept", type=int, default=50)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        _fill(Path(folder), sorted(arguments.photos.glob("*.jpg"))[:500], arguments.files)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(180_000)
        _measure(page, folder, arguments.files, arguments.accept)


def _fill(folder: Path, photos: list[Path], count: int) -> None:
    """Hard links, to copies that a review does not see."""
    copies = [shutil.copyfile(photo, folder / f".{photo.name}") for photo in photos]
    for number, copy in zip(range(count), cycle(copies)):
        (folder / f"{number:05}.jpg").hardlink_to(copy)


def _measure(page: Page, folder: str, files: int, accept: int) -> None:
    command = [sys.executable, "-m", "upright", "review", "--no-browser", folder]
    start = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:

        def report(event: str) -> None:
            cpu = sum(psutil.Process(process.pid).cpu_times()[:2])
            print(f"{event:28} {perf_counter() - start:6.1f} s, server CPU {cpu:5.1f} s")

        try:
            assert process.stdout
            link = process.stdout.readline().strip()
            report("link printed")
            page.goto(link)
            report("page open")
            page.locator("#large img").wait_for()
            report(f"first of {files:,} shown")
            for _ in range(accept):
                page.locator("#large img").wait_for()
                page.wait_for_timeout(_DISPLAY_MS)
                page.keyboard.press("Enter")
            page.locator("#viewer .saved", has_text="Saved").wait_for()
            report(f"{accept} accepted and saved")
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
