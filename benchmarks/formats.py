"""What each format costs at 12 megapixels: CPU time, as a multiple of decoding the file once.

python -m benchmarks.formats [--rounds 3] [--effort fast]
python -m benchmarks.formats --cut-out    # Four prints from a 600 dpi A4 JPEG
python -m benchmarks.formats --eighth FOLDER # Camera JPEGs at an eighth, against libjpeg
python -m benchmarks.formats --pdf FOLDER # 1,000 pages taken from the PDFs in a folder
"""

import argparse
import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from time import process_time
from typing import Any

import numpy as np
import pikepdf
import pillow_heif
import skimage.data
from PIL import Image

from model_build.data.scans import add_grain
from upright.analysis.analyzer import Analyzer
from upright.photo.correct import correct
from upright.photo.cutout import cut_out
from upright.photo.decode import open_photo
from upright.photo.formats import jpeg_decode, jpeg_eighth
from upright.photo.formats.jpeg_segments import Jpeg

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


def time_cut_out(rounds: int) -> None:
    """Prints of 3.5 x 5 inches, one lying each way, against Pillow's decode, crop and encode."""
    print_ = Image.fromarray(skimage.data.astronaut()).resize((2100, 3000))  # type: ignore[no-untyped-call]
    scan, outlines, boxes = Image.new("RGB", (4960, 7016), "white"), [], []
    for index, (x, y) in enumerate([(200, 300), (2600, 300), (200, 3700), (2600, 3700)]):
        scan.paste(print_, (x, y))
        boxes.append((x, y, x + 2100, y + 3000))
        corners = np.array([0, 2100, 2100 + 3000j, 3000j]) * np.exp(0.02j) + complex(x, y)
        outlines.append(np.roll(np.column_stack([corners.real, corners.imag]), index, axis=0))
    grainy = Image.fromarray(add_grain(np.asarray(scan), 4, np.random.default_rng(0)))
    grainy.save(buffer := io.BytesIO(), "JPEG", quality=92)

    def pillow() -> None:
        image = Image.open(io.BytesIO(buffer.getvalue()))
        for box in boxes:
            image.crop(box).save(io.BytesIO(), "JPEG", quality=92)

    def upright(*sides: int) -> None:
        photo = open_photo(buffer.getvalue()).sharing_one_decode()
        for side in sides:
            photo.pixels(side)
        list(cut_out(photo, outlines))

    works: list[Callable[[], object]] = [pillow, upright, partial(upright, 256)]
    times = [list(map(cpu_seconds, works)) for _ in range(rounds)]
    once, alone, reduced = map(median, zip(*times, strict=True))
    print(f"Pillow: {1000 * once:.0f} ms. cut_out: {alone / once:.2f} times that,", end=" ")
    print(f"and {reduced / once:.2f} with a reduced copy for the analysis.")


def time_pdf(folder: Path, count: int = 1000) -> None:
    """The CPU time, child processes included, to analyse and to rotate born-digital pages."""
    with pikepdf.new() as joined, ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        pages = []
        for path in sorted(folder.glob("*.pdf")):
            with suppress(pikepdf.PdfError, pikepdf.PasswordError):
                pages += stack.enter_context(pikepdf.open(path)).pages[:3]
        joined.pages.extend(islice(cycle(pages), count))
        joined.save(buffer := io.BytesIO())
    data, analyzer = buffer.getvalue(), Analyzer()
    analyzer.warm_up()
    works: dict[str, Callable[[], object]] = {
        "Text direction": lambda: [page.text_quarters for page in open_photo(data).pages()],
        "Verdict only": lambda: analyzer.analyze(data, faces=False),
        "Rotating every page": lambda: correct(data, 90),
    }
    for name, work in works.items():
        start = sum(os.times()[:4])
        work()
        print(f"{name}, {count} pages: {sum(os.times()[:4]) - start:.1f} s")


def time_eighth(folder: Path, rounds: int) -> None:
    jpeg_eighth.warm_up()
    ours, theirs, same, paths = 0.0, 0.0, 0, sorted(folder.glob("*.[jJ][pP]*[gG]"))
    for path in paths:
        jpeg = Jpeg(path.read_bytes())
        works: list[Callable[[], Any]] = [
            partial(jpeg_eighth.decode, jpeg),
            partial(jpeg_decode.image, jpeg, 8),
        ]
        if (pixels := works[0]()) is not None:
            same += np.array_equal(pixels, np.asarray(works[1]()))
            kernel, libjpeg = np.median([list(map(cpu_seconds, works)) for _ in range(rounds)], 0)
            ours, theirs = ours + kernel, theirs + libjpeg
    print(f"{same} of {len(paths)} files read identically, {theirs / ours:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--effort", choices=["fast", "thorough"], help="default: each call's own")
    parser.add_argument("--cut-out", action="store_true")
    parser.add_argument("--pdf", type=Path, metavar="FOLDER")
    parser.add_argument("--eighth", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.cut_out:
        time_cut_out(arguments.rounds)
        return
    if arguments.pdf:
        time_pdf(arguments.pdf)
        return
    if arguments.eighth:
        time_eighth(arguments.eighth, arguments.rounds)
        return
    effort = {"effort": arguments.effort} if arguments.effort else {}
    analyzer = Analyzer()
    analyzer.warm_up()
    print("| File | MB | Pillow's decode, ms | Verdict only | With faces | `fix` | MB after |")
    print("|---" * 7 + "|")
    for name, data in files(LARGE):
        fixed = analyzer.fix(data, **effort)
        if fixed.rotate_clockwise != 90:
            raise SystemExit(f"{name} was not rotated, so its times would be too low.")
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
