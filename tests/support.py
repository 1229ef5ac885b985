"""Small helpers that tests of every part share."""

import io

from benchmarks.server import UPRIGHT, UVICORN, free_port, running_server

__all__ = ["UPRIGHT", "UVICORN", "encode", "free_port", "running_server", "turned"]


def encode(image, format="JPEG", **save_options):
    buffer = io.BytesIO()
    image.save(buffer, format, **save_options)
    return buffer.getvalue()


def turned(image, degrees):
    """The image that needs `degrees` clockwise to be right again."""
    return image.rotate(degrees, expand=True)
