"""Pictures that the caller has already opened or decoded. They are never changed."""

from contextlib import suppress

from PIL import Image

from upright.errors import EmptyPhoto, UnsupportedFormat
from upright.photo.damage import DAMAGE
from upright.photo.format import AVIF, HEIF
from upright.photo.formats import exif
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.quiet import no_warnings
from upright.photo.raster import Raster, Samples
from upright.photo.source import Limits
from upright.photo.stored import StoredImage, decoded_once


def read_array(array: Samples) -> StoredImage:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or not 1 <= channels <= 4 or array.dtype.kind not in "buif":
        raise UnsupportedFormat(
            f"An array of {array.dtype} with shape {array.shape} is not a picture. Pass numbers "
            "as height x width (grey), height x width x 3 (RGB) or height x width x 4 (RGBA)."
        )
    height, width = array.shape[:2]
    _check_not_empty(width, height)
    return StoredImage(width, height, 1, decoded_once(lambda: Raster.of_array(array)), 0)


def read_image(image: Image.Image, limits: Limits) -> StoredImage:
    _check_not_empty(*image.size)
    limits.check_pixels(*image.size)
    block = image.info.get("exif") or b""
    with suppress(*DAMAGE), no_warnings():
        block = block or image.getexif().tobytes()
    metadata = Metadata(
        exif.directory(exif.unprefixed(block)),
        sets_orientation=image.format not in (AVIF.name, HEIF.name),
        icc_profile=image.info.get("icc_profile") or b"",
    )
    image.load()  # Pillow applies and removes the tag of a TIFF here, so it is read after.
    # Pillow gives up on a block with any damage, even if the tag itself is whole.
    tag = exif.orientation(exif.unprefixed(image.info.get("exif") or b"")) or 1
    with suppress(*DAMAGE), no_warnings():
        tag = Orientation.from_exif(image.getexif()[exif.ORIENTATION]).exif
    return StoredImage(*image.size, tag, decoded_once(lambda: image), 0, metadata)


def _check_not_empty(width: int, height: int) -> None:
    if not (width and height):
        raise EmptyPhoto(f"The picture is empty: {width} x {height} pixels. Check how it was made.")
