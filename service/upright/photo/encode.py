"""Writes new pixels as a file like the one that they came from."""

import io
from typing import Any

import numpy as np
from PIL import Image
from PIL import TiffImagePlugin as Tags

from upright.photo import format as formats
from upright.photo.decode import Photo
from upright.photo.format import Format
from upright.photo.formats import exif, heif, jpeg, png, webp
from upright.photo.formats.tiff_decode import is_compressed
from upright.photo.inherit import copy_entries
from upright.photo.metadata import Metadata
from upright.photo.raster import Raster, Samples, as_image
from upright.photo.stored import StoredImage

_WEBP_QUALITY = 95


def output_format(photo: Photo, scan: StoredImage) -> Format:
    """The photo's own format. A PDF's page or a picture in memory gets one that suits it."""
    if photo.file_format is None:
        return formats.TIFF if photo.is_cmyk else formats.PNG
    if photo.file_format.is_document:
        return formats.JPEG if scan.is_lossy else formats.PNG
    return photo.file_format


def encode(
    samples: Samples, raster: Raster, metadata: Metadata, file_format: Format, photo: Photo
) -> bytes:
    """Encode rows x columns x channels that were taken from `raster`, the pixels of `photo`."""
    model = (photo.data or b"") if file_format is photo.file_format else b""
    if file_format is formats.TIFF:
        source = photo.metadata.first if file_format is photo.file_format else None
        return _tiff(samples, raster.is_cmyk, metadata, source is None or is_compressed(source))
    if file_format is formats.PPM:
        return _netpbm(samples, raster.ceiling)
    if file_format is formats.PNG:
        if samples.dtype.kind not in "bu" or samples.itemsize > 2:  # Only an array can have these.
            samples = raster.eight_bit(samples)
        return png.encode(samples, metadata, model)
    if file_format is formats.BMP and samples.shape[2] == 4:
        # Pillow writes no alpha that viewers obey, so what is transparent becomes white.
        samples = Raster.of_array(samples).reduced(1)
    if file_format is formats.JPEG and samples.shape[2] == 4 and not raster.is_cmyk:
        image = Image.frombuffer("RGBX", samples.shape[1::-1], samples, "raw", "RGBX", 0, 1)
    else:
        image = as_image(samples, raster.is_cmyk)
    if file_format is formats.JPEG:
        return jpeg.encode(image, metadata, model)
    options: dict[str, Any] = {
        "exif": metadata.first and exif.PREFIX + metadata.first.block,
        "xmp": metadata.xmp,
        "icc_profile": metadata.icc_profile,
        "dpi": metadata.dpi,
    }
    options = {name: value for name, value in options.items() if value}
    if file_format in (formats.AVIF, formats.HEIF):
        return heif.encode(image, model, **options)
    if file_format is formats.GIF and image.mode == "LA":
        image = image.convert("RGBA")  # Pillow keeps a GIF's transparency only from this mode.
    if file_format is formats.WEBP:
        lossless = {"lossless": True, "exact": True, "method": 1, "quality": 0}
        options |= lossless if webp.is_lossless(model) else {"quality": _WEBP_QUALITY}
    image.save(buffer := io.BytesIO(), file_format.name, **options)
    return buffer.getvalue()


def _tiff(samples: Samples, is_cmyk: bool, metadata: Metadata, compress: bool) -> bytes:
    import tifffile

    channels = samples.shape[2]
    blocks = (Tags.XMP, metadata.xmp), (Tags.IPTC_NAA_CHUNK, metadata.iptc)
    tifffile.imwrite(
        buffer := io.BytesIO(),
        samples if channels > 1 else samples[..., 0],
        byteorder=">" if metadata.first and metadata.first.order == ">" else "<",
        photometric="separated" if is_cmyk else "rgb" if channels >= 3 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if channels % 2 == 0 and not is_cmyk else None,
        compression="zlib" if compress else None,
        compressionargs={"level": 1} if compress else None,  # Scanner grain hardly compresses.
        predictor=compress and samples.dtype.kind == "u" and samples.itemsize <= 2,
        resolution=metadata.dpi,
        iccprofile=metadata.icc_profile or None,
        extratags=[(tag, exif.BYTE, len(block), block, True) for tag, block in blocks if block],
        metadata=None,
        software=False,
        maxworkers=1,
    )
    file = bytearray(buffer.getbuffer())
    if metadata.first:
        copy_entries(metadata.first, file)
    return bytes(file)


def _netpbm(samples: Samples, white: float) -> bytes:
    height, width, channels = samples.shape
    if samples.dtype == np.bool_:
        return b"P4\n%d %d\n" % (width, height) + np.packbits(~samples[..., 0], axis=1).tobytes()
    header = b"P%d\n%d %d\n%d\n" % (5 if channels == 1 else 6, width, height, white)
    return header + samples.astype(samples.dtype.newbyteorder(">"), copy=False).tobytes()
