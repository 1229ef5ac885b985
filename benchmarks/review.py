"""How soon `upright review` opens a large folder, and how fast its photos can be accepted.

python -m benchmarks.review FOLDER_OF_JPEGS [--files 20000] [--accept 50] [--after-fix]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from time import perf_counter

import psutil
from PIL import Image
from playwright.sync_api import Page, sync_playwright

_UPRIGHT = [sys.executable, "-m", "upright"]
_DISPLAY_MS = 210
"""Just over the time for which the page shows a photo before it can be accepted."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--accept", type=int, default=50)
    parser.add_argument("--after-fix", action="store_true", help="fill the cache with fix first")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        _fill(Path(folder), sorted(arguments.photos.glob("*.jpg"))[:500], arguments.files)
        os.environ["XDG_CACHE_HOME"] = f"{folder}/.cache"
        if arguments.after_fix:
            subprocess.run([*_UPRIGHT, "fix", "--dry-run", folder], capture_output=True, check=True)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(180_000)
        _measure(page, folder, arguments.files, arguments.accept)


def _fill(folder: Path, photos: list[Path], count: int) -> None:
    """Hard links to hidden copies, which lie in all four rotations as a box of scans would."""
    copies = [folder / f".{photo.name}" for photo in photos]
    for photo, copy, degrees in zip(photos, copies, cycle((0, 90, 180, 270))):
        Image.open(photo).rotate(degrees, expand=True).save(copy, quality=90)
    for number, copy in zip(range(count), cycle(copies)):
        (folder / f"{number:05}.jpg").hardlink_to(copy)


def _measure(page: Page, folder: str, files: int, accept: int) -> None:
    command = [*_UPRIGHT, "review", "--no-browser", folder]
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
            page.locator("#viewer .saved:text-is('Saved')").wait_for()
            report(f"{accept} accepted and saved")
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
