"""What a photo can be given as, and the limits on it. Imports no imaging library."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, Union

from upright.errors import EmptyPhoto, TooManyBytes, TooManyPixels, UnsupportedFormat

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Source: TypeAlias = Union[str, os.PathLike[str], bytes, BinaryIO, "Image", "NDArray[Any]"]

MAX_SIDE = 100_000
_FULL_PAGES = 40
"""The pages of a file may together have this many times `max_pixels`."""
_PIECE = 1 << 20


@dataclass(frozen=True)
class Limits:
    max_bytes: int = 512 << 20
    max_pixels: int = 250_000_000
    max_pages: int = 1000

    def check_bytes(self, count: int) -> None:
        if count > self.max_bytes:
            raise TooManyBytes(
                f"The file is larger than the limit of {self.max_bytes:,} bytes. "
                "Use a smaller copy, or raise max_bytes."
            )

    def check_pixels(self, width: int, height: int, frames: int = 1) -> None:
        shape = f"{width} x {height} pixels" + (f" in {frames} frames" if frames > 1 else "")
        if width * height * frames > self.max_pixels:
            raise TooManyPixels(
                f"The picture has {shape}, more than the limit of {self.max_pixels:,}. "
                "Use a smaller copy, or raise max_pixels."
            )
        if max(width, height) > MAX_SIDE:
            raise TooManyPixels(
                f"The picture has {shape}, and no side may exceed {MAX_SIDE:,}. Use a smaller copy."
            )

    def check_pages(self, count: int, sizes: Sequence[tuple[int, int]]) -> None:
        if count > self.max_pages:
            raise TooManyPixels(
                f"The file has more pages than the limit of {self.max_pages:,}. "
                "Split it, or raise max_pages."
            )
        for size in sizes:
            self.check_pixels(*size)
        if sum(width * height for width, height in sizes) > _FULL_PAGES * self.max_pixels:
            raise TooManyPixels(
                f"The pages together have more than {_FULL_PAGES * self.max_pixels:,} pixels. "
                "Split the file, or raise max_pixels."
            )


DEFAULT_LIMITS = Limits()


def read_bytes(source: Source, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """The content of a path, of bytes, or of a binary file from its start."""
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    elif isinstance(source, str | os.PathLike):
        with io.FileIO(source) as file:
            size = os.fstat(file.fileno()).st_size
            limits.check_bytes(size)
            data = file.readall() if size else _read_stream(file, limits)
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        data = _read_stream(source, limits)
    else:
        raise UnsupportedFormat(
            f"A photo file is needed, not {type(source).__name__}. "
            "Pass a path, bytes, or a file opened in binary mode."
        )
    limits.check_bytes(len(data))
    if not data:
        raise EmptyPhoto("The photo is empty: it has no bytes. Check the file or the upload.")
    return data


def _read_stream(file: Any, limits: Limits) -> bytes:
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)
    content = io.BytesIO()
    while piece := file.read(_PIECE):
        content.write(piece)
        limits.check_bytes(content.tell())
    return content.getvalue()
