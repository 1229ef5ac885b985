"""What each format costs at 12 megapixels: CPU time, as a multiple of decoding the file once.

python -m benchmarks.formats [--rounds 3] [--effort fast]
"""

import argparse
import io
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from time import process_time
from typing import Any

import numpy as np
import pillow_heif
import skimage.data
from PIL import Image

from model_build.data.scans import add_grain
from upright.analysis.analyzer import Analyzer

LARGE, SMALL = (4032, 3024), (512, 384)
"""12 and 0.2 megapixels."""
_FILES: dict[str, tuple[str, dict[str, Any]]] = {
    "JPEG": ("JPEG", {"quality": 92}),
    "HEIC, tiled, with a preview": (
        "HEIF",
        {
            "quality": 55,
            "tile_size": 512,
            "thumbnails": [320],
            "enc_params": {"preset": "ultrafast"},
        },
    ),
    "AVIF": ("AVIF", {"speed": 10}),
    "PNG": ("PNG", {}),
    "TIFF, LZW": ("TIFF", {"compression": "tiff_lzw"}),
    "WebP, lossy": ("WEBP", {"quality": 85, "method": 2}),
}


def files(size: tuple[int, int]) -> Iterator[tuple[str, bytes]]:
    """A portrait that lies sideways, with grain, which gives it about the bytes of a camera's."""
    portrait = Image.fromarray(skimage.data.astronaut()[:, 32:416])  # type: ignore[no-untyped-call]
    pixels = np.asarray(portrait.rotate(90, expand=True).resize(size))
    picture = Image.fromarray(add_grain(pixels, 4, np.random.default_rng(0)))
    pillow_heif.register_heif_opener()
    for name, (format, options) in _FILES.items():
        buffer = io.BytesIO()
        picture.copy().save(buffer, format, **options)
        yield name, buffer.getvalue()


def cpu_seconds(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return process_time() - start


def decode(data: bytes) -> None:
    Image.open(io.BytesIO(data)).load()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--effort", choices=["fast", "thorough"], help="default: each call's own")
    arguments = parser.parse_args()
    effort = {"effort": arguments.effort} if arguments.effort else {}
    analyzer = Analyzer()
    analyzer.warm_up()
    print("| File | MB | Pillow's decode, ms | Verdict only | With faces | `fix` | MB after |")
    print("|---" * 7 + "|")
    for name, data in files(LARGE):
        fixed = analyzer.fix(data, **effort)
        if fixed.rotate_clockwise != 90:
            raise SystemExit(f"{name} was not turned, so its times would flatter.")
        works: list[Callable[[], object]] = [
            partial(decode, data),
            partial(analyzer.analyze, data, faces=False, **effort),
            partial(analyzer.analyze, data, **effort),
            partial(analyzer.fix, data, **effort),
        ]
        rounds = [list(map(cpu_seconds, works)) for _ in range(arguments.rounds)]
        once, *others = map(median, zip(*rounds, strict=True))
        ratios = " | ".join(f"{seconds / once:.2f}" for seconds in others)
        before, after = len(data) / 1e6, len(fixed.data) / 1e6
        print(f"| {name} | {before:.1f} | {1000 * once:.0f} | {ratios} | {after:.1f} |", flush=True)


if __name__ == "__main__":
    main()
