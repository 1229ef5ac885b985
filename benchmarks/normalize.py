"""CPU time to make a web JPEG of each camera file, beside Pillow and libvips, on one thread.

python -m benchmarks.normalize FOLDER [--max-side 2048] [--photos 0]

Upright also finds the verdict and the faces. Needs `pip install pyvips pyvips-binary`.
"""

import argparse
import io
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import psutil
import pyvips
from PIL import Image, ImageOps

import upright
from benchmarks.server import running_server

_QUALITY, _ROUNDS = 85, 3


def with_pillow(data: bytes, side: int) -> bytes:
    image = Image.open(io.BytesIO(data))
    scale = side / max(image.size)  # A square box would keep `draft` from reducing as far.
    image.draft("RGB", (round(image.width * scale), round(image.height * scale)))
    ImageOps.exif_transpose(image, in_place=True)
    image.thumbnail((side, side))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=_QUALITY)
    return file.getvalue()


def with_libvips(data: bytes, side: int) -> bytes:
    image = pyvips.Image.thumbnail_buffer(data, side, size="down")
    return bytes(image.jpegsave_buffer(Q=_QUALITY, keep="none"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-side", type=int, default=2048)
    parser.add_argument("--photos", type=int, default=0, help="0 for all")
    arguments = parser.parse_args()
    paths, side = sorted(arguments.folder.glob("*.[jJ][pP][gG]")), arguments.max_side
    paths = paths[:: max(1, len(paths) // (arguments.photos or len(paths)))]

    cv2.setNumThreads(0)
    pyvips.concurrency_set(1)
    pyvips.cache_set_max(0)
    analyzer = upright.Analyzer()
    analyzer.warm_up()
    with running_server(stderr=subprocess.DEVNULL) as server, upright.Client(server.url) as client:
        worker = psutil.Process(server.process.pid)
        makers: dict[str, Callable[[bytes], bytes]] = {
            "Upright": lambda data: analyzer.normalize(data, max_side=side).data,
            "Upright, client and service": lambda data: client.normalize(data, max_side=side).data,
            "Pillow": lambda data: with_pillow(data, side),
            "libvips": lambda data: with_libvips(data, side),
        }
        seconds = np.zeros((len(makers), len(paths), _ROUNDS))
        sizes = np.zeros(seconds.shape[:2])
        for photo, path in enumerate(paths):
            data = path.read_bytes()
            for attempt in range(_ROUNDS):
                for maker, make in enumerate(makers.values()):
                    start = time.process_time() + sum(worker.cpu_times()[:2])
                    sizes[maker, photo] = len(make(data))
                    end = time.process_time() + sum(worker.cpu_times()[:2])
                    seconds[maker, photo, attempt] = end - start

    print(f"{len(paths)} photos, at most {side} px\n")
    print("| | Median, ms | Mean, ms | Mean size, kB |\n|---|---|---|---|")
    for name, ms, size in zip(makers, 1000 * np.median(seconds, axis=2), sizes, strict=True):
        print(f"| {name} | {np.median(ms):.0f} | {ms.mean():.0f} | {size.mean() / 1000:.0f} |")


if __name__ == "__main__":
    main()
