"""Small generated files in every form, and the programs that referee their correction."""

import io
import json
import shutil
import struct
import subprocess
import zlib
from functools import cache

import numpy as np
import pillow_heif
import psutil
import pytest
import skimage.data
import tifffile
from PIL import Image, ImageOps

from tests.support import encode
from upright.photo.decode import open_photo
from upright.photo.formats import pdf_child

pillow_heif.register_heif_opener()

PICTURE = Image.fromarray(skimage.data.astronaut()).resize((61, 43))
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
    b'syntax-ns#"><rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" '
    b'tiff:Orientation="%d" tiff:Artist="Somebody"/></rdf:RDF></x:xmpmeta>'
)
REGIONS = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="3"
 xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#"
 xmlns:stDim="http://ns.adobe.com/xap/1.0/sType/Dimensions#"
 xmlns:MP="http://ns.microsoft.com/photo/1.2/"
 xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
 xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#"
 xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/">
<mwg-rs:Regions rdf:parseType="Resource">
 <mwg-rs:AppliedToDimensions stDim:w="61" stDim:h="43" stDim:unit="pixel"/>
 <mwg-rs:RegionList><rdf:Bag><rdf:li><rdf:Description mwg-rs:Name="Ada" mwg-rs:Type="Face">
  <mwg-rs:Area rdf:parseType="Resource"><stArea:x>0.2</stArea:x><stArea:y>0.3</stArea:y>
  <stArea:w>0.1</stArea:w><stArea:h>0.4</stArea:h></mwg-rs:Area>
 </rdf:Description></rdf:li></rdf:Bag></mwg-rs:RegionList>
</mwg-rs:Regions>
<MP:RegionInfo rdf:parseType="Resource"><MPRI:Regions><rdf:Bag>
 <rdf:li MPReg:Rectangle="0.15, 0.1, 0.1, 0.4"/>
</rdf:Bag></MPRI:Regions></MP:RegionInfo>
<e:ImageRegion><rdf:Bag><rdf:li rdf:parseType="Resource">
 <e:RegionBoundary e:rbUnit="relative" e:rbX="0.15" e:rbY="0.1" e:rbW="0.1" e:rbH="0.4"/>
</rdf:li></rdf:Bag></e:ImageRegion>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def exif_block(tag=None, description=None):
    exif = Image.Exif()
    exif[271] = "Maker"
    if tag is not None:
        exif[274] = tag
    if description:
        exif[270] = description
    exif.get_ifd(34665)[37500] = b"a maker note"
    return exif.tobytes()


def stored_for(image, tag):
    """The pixels that are displayed as `image` under `tag`."""
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
    return image.transpose(undo[tag]) if tag in undo else image


def png_chunk(kind, body):
    return struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body))


def png_file(width, height, depth, colour, rows, interlace=0):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace)
    stream = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = (b"IHDR", header), (b"IDAT", stream), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def deep_png(samples):
    height, width, channels = np.atleast_3d(samples).shape
    rows = [row.astype(">u2").tobytes() for row in samples]
    return png_file(width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], rows)


def interlaced_png(image):
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4)]
    passes += [(0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = [row.tobytes() for x, y, dx, dy in passes for row in np.asarray(image)[y::dy, x::dx]]
    return png_file(*image.size, 8, 2, rows, interlace=1)


def tiff_file(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, **options)
    return buffer.getvalue()


def run_length_bmp(image):
    plain = encode(image.quantize(), "BMP")
    rows = np.asarray(image.quantize())[::-1]
    body = b"".join(b"".join(bytes([1, index]) for index in row) + b"\0\0" for row in rows)
    head = bytearray(plain[: int.from_bytes(plain[10:14], "little")])
    struct.pack_into("<II", head, 30, 1, len(body) + 2)
    return bytes(head) + body + b"\0\1"


def bit_field_bmp(image, masks, bits=32, header=108, compression=3):
    """Any alpha that the masks name is left at zero, as many programs leave it."""
    words = np.zeros((image.height, -(-image.width * bits // 32) * 32 // bits), f"<u{bits // 8}")
    for channel, mask in zip(image.split(), masks, strict=False):
        lowest = mask & -mask
        values = np.rint(np.asarray(channel)[::-1] / 255 * (mask // lowest)) * lowest
        words[:, : image.width] |= values.astype(words.dtype)
    info = struct.pack("<IiiHHI20x", header, *image.size, 1, bits, compression)
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    sizes = struct.pack("<I4xI", 14 + len(info) + words.nbytes, 14 + len(info))
    return b"BM" + sizes + info + words.tobytes()


def jpeg_segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def netpbm(kind, samples, white):
    head = b"P%d\n# a scanner\n%d %d\n%d\n" % (kind, samples.shape[1], samples.shape[0], white)
    if kind <= 3:
        return head + " ".join(map(str, samples.ravel())).encode() + b"\n"
    return head + samples.astype(">u2" if white > 255 else "u1").tobytes()


def deep(image, scale=257):
    return np.asarray(image).astype(np.uint16) * scale


def animation(image, format, **options):
    marked = image.copy()
    marked.paste("red", (5, 3, 20, 10))
    others = [marked, ImageOps.flip(image)]
    return encode(image, format, save_all=True, append_images=others, **options)


def _saved(format, mode="RGB", **options):
    def make(image):
        converted = image.quantize(2 ** options.get("bits", 8)) if mode == "P" else image
        return encode(converted.convert(mode), format, **options)

    return make


FORMS = {
    "jpeg": _saved("JPEG", quality=95),
    "jpeg-progressive": _saved("JPEG", quality=95, progressive=True),
    "jpeg-grey": _saved("JPEG", "L", quality=95),
    "jpeg-cmyk": _saved("JPEG", "CMYK", quality=95),
    "jpeg-rgb": _saved("JPEG", quality=95, keep_rgb=True),
    "jpeg-mpo": lambda image: animation(image, "MPO", quality=95),
    "png": _saved("PNG"),
    "png-alpha": _saved("PNG", "RGBA"),
    "png-grey-alpha": _saved("PNG", "LA"),
    "png-palette": _saved("PNG", "P"),
    "png-4-bit": _saved("PNG", "P", bits=4),
    "png-1-bit": _saved("PNG", "1"),
    "png-interlaced": interlaced_png,
    "png-16-bit": lambda image: deep_png(deep(image)),
    "png-16-bit-grey": lambda image: deep_png(deep(image.convert("L"))),
    "png-16-bit-grey-alpha": lambda image: deep_png(deep(image.convert("LA"))),
    "png-12-of-16-bits": lambda image: deep_png(deep(image, 16)),
    "png-animated": lambda image: animation(image, "PNG", duration=[5000, 60, 70]),
    "webp": _saved("WEBP", quality=95),
    "webp-lossless": _saved("WEBP", lossless=True),
    "webp-animated": lambda image: animation(image, "WEBP", quality=95, duration=[5000, 60, 70]),
    "tiff": _saved("TIFF"),
    "tiff-lzw": _saved("TIFF", compression="tiff_lzw"),
    "tiff-jpeg": _saved("TIFF", "YCbCr", compression="jpeg", quality=95),
    "tiff-cmyk": _saved("TIFF", "CMYK"),
    "tiff-palette": _saved("TIFF", "P"),
    "tiff-1-bit": _saved("TIFF", "1", compression="group4"),
    "tiff-big": _saved("TIFF", big_tiff=True),
    "tiff-pages": lambda image: animation(image, "TIFF"),
    "tiff-16-bit": lambda image: tiff_file(deep(image), byteorder=">", compression="zlib"),
    "tiff-12-of-16-bits": lambda image: tiff_file(deep(image, 16), tile=(16, 16)),
    "tiff-grey-10-of-16-bits": lambda image: tiff_file(deep(image.convert("L"), 4)),
    "tiff-grey-16-bit-negative": lambda image: tiff_file(
        ~deep(image.convert("L")), photometric="miniswhite"
    ),
    "tiff-grey-float": lambda image: tiff_file(np.asarray(image.convert("F")) / 255),
    "gif": _saved("GIF", "P"),
    "gif-animated": lambda image: animation(image, "GIF", duration=[5000, 60, 70], loop=0),
    "bmp": _saved("BMP"),
    "bmp-palette": _saved("BMP", "P"),
    "bmp-1-bit": _saved("BMP", "1"),
    "bmp-run-length": run_length_bmp,
    "bmp-565": lambda image: bit_field_bmp(image, (0xF800, 0x7E0, 0x1F), 16, 40),
    "ppm": _saved("PPM"),
    "ppm-grey": _saved("PPM", "L"),
    "ppm-1-bit": _saved("PPM", "1"),
    "ppm-16-bit": lambda image: netpbm(6, deep(image), 65535),
    "ppm-plain": lambda image: netpbm(3, np.asarray(image) // 2, 127),
    "avif": _saved("AVIF", quality=90, speed=10),
    "heif": _saved("HEIF", quality=80, enc_params={"preset": "ultrafast"}),
}


@cache
def sample(name):
    return FORMS[name](PICTURE)


TAGGED = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"]


@cache
def tagged(format, tag):
    """A file that is displayed as `PICTURE`, through `tag`."""
    options = (
        {"tiffinfo": {274: tag}} if format == "TIFF" else {"exif": exif_block(tag), "quality": 90}
    )
    return encode(stored_for(PICTURE, tag), format, **options)


def mutated(data, random, reach=500):
    """Bytes overwritten, inserted or cut, mostly near the ends, where the structure is."""
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        near = random.integers(min(len(data), reach))
        at = random.choice([near, near, len(data) - 1 - near, random.integers(len(data))])
        size = random.choice([1, 1, 2, 4])
        patch = [random.bytes(size), bytes(size), b"\xff" * size][random.integers(3)]
        data[at : at + random.choice([size] * 6 + [0, 20])] = patch
    return bytes(data)


def shown(source):
    """The full-size pixels that Upright reads."""
    return open_photo(source).pixels(1 << 20)


def shown_by_pillow(data):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    return np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("RGBA"))


def clockwise(pixels, degrees):
    return np.rot90(pixels, -degrees // 90)


def difference(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    assert a.shape == b.shape
    return np.abs(a - b).mean()


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def shown_by_vips(folder, data):
    (folder / "in").write_bytes(data)
    subprocess.run(
        [program("vips"), "autorot", folder / "in", folder / "out.png[strip]"], check=True
    )
    return np.asarray(Image.open(folder / "out.png").convert("RGB"))


def exiftool(folder, files):
    """Every tag of each file, as ExifTool reads it, with binary values in full."""
    paths = [folder / str(number) for number in range(len(files))]
    for path, data in zip(paths, files, strict=True):
        path.write_bytes(data)
    options = ["-json", "-n", "-a", "-u", "-b", "-G1", "--System:all", "--Composite:all"]
    output = subprocess.run([program("exiftool"), *options, *paths], capture_output=True).stdout
    found = {tags.pop("SourceFile"): tags for tags in json.loads(output)}
    return [found[str(path)] for path in paths]


PAGES = [PICTURE, PICTURE.convert("L").resize((30, 50)), PICTURE.rotate(90, expand=True)]


def document(format, pages=PAGES, **options):
    first, *others = (page.copy() for page in pages)  # Saving leaves settings on an image.
    return encode(first, format, save_all=True, append_images=others, **options)


def shown_pages(data):
    return [page.pixels(9999) for page in open_photo(data).pages()]


def readers():
    """The child processes that have a PDF open."""
    return [p for p in psutil.Process().children() if str(pdf_child.PROGRAM) in p.cmdline()]
