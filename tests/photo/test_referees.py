"""ExifTool says whether anything but the orientation changed, and Chromium how the result looks."""

import base64
import io
import os
import re
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.photo.samples import (
    FORMS,
    PICTURE,
    TAGGED,
    XMP,
    clockwise,
    difference,
    exif_block,
    exiftool,
    program,
    sample,
    shown,
    shown_by_pillow,
    tagged,
)
from tests.support import encode
from upright.photo.correct import correct
from upright.photo.decode import open_photo

PAGE = """<body>{images}<script>
onload = () => document.body.textContent = [...document.images].map(image => {{
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
  if (canvas.width) canvas.getContext("2d").drawImage(image, 0, 0);
  return `[${{canvas.toDataURL()}}]`;
}}).join("");
</script>"""

# MediaData is the whole of a HEIF file's content, with its EXIF and XMP.
POSITIONS = "Orientation|Rotation|MediaData(Offset)?|ThumbnailOffset|MPImageStart|ExifByteOrder"
PIXELS = (
    "(Exif)?Image(Width|Height)|[XY]Resolution|Strip.*|RowsPerStrip|MediaData.*|ImageSpatialExtent"
    "|VP8Version|(Horizontal|Vertical)Scale|Alpha.*"
)


def chromium_shows(folder, files):
    images = (f'<img src="data:image/png;base64,{base64.b64encode(f).decode()}">' for f in files)
    (folder / "page.html").write_text(PAGE.format(images="".join(images)))
    command = [
        program("chromium"),
        *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"),
        *("--disable-component-update", "--disable-sync", "--disable-quic"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *("--dump-dom", (folder / "page.html").as_uri()),
    ]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    drawn = re.findall(r"\[data:image/png;base64,(.*?)\]", page)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(d))).convert("RGB")) for d in drawn]


def test_chromium_shows_every_correction_rotated(tmp_path):
    sources = {name: sample(name) for name in FORMS if not name.startswith(("tiff", "ppm", "heif"))}
    del sources["png-12-of-16-bits"]  # Browsers show it nearly black.
    for format in ("JPEG", "PNG", "WEBP", "AVIF"):
        sources |= {f"{format} {tag}": tagged(format, tag) for tag in range(1, 9)}
    sources["XMP only"] = encode(PICTURE, xmp=XMP % 6)
    sources["unreadable EXIF"] = encode(PICTURE, exif=b"Exif\0\0junk")
    cases = [(name, 90, mode) for name in sources for mode in ("lossless", "pixels")]
    cases += [(name, 180, "lossless") for name in sources]
    files = [correct(sources[name], *how)[0] for name, *how in cases]
    for case, seen in zip(cases, chromium_shows(tmp_path, files), strict=True):
        name, degrees, _ = case
        original = (shown_by_pillow if name.endswith("-1-bit") else shown)(sources[name])
        expected = Image.fromarray(clockwise(original, degrees)).convert("RGB")
        assert difference(seen, expected) < 8, case


def changes(before, after, allowed):
    """Tags that were lost or altered, and complaints that are new."""
    names = {name for name in before if before[name] != after.get(name)}
    names -= {"ExifTool:Warning"} - after.keys()
    names |= {name for name in after.keys() - before.keys() if name.startswith("ExifTool:")}
    return {name for name in names if not re.fullmatch(allowed, name.split(":")[1])}


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
def test_exiftool_finds_the_metadata_as_it_was(tmp_path, mode):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    files = [
        encode(PICTURE, format, exif=exif_block(tag), xmp=XMP % (tag or 1), icc_profile=profile)
        for format in TAGGED
        for tag in (None, 3)
    ]
    fixed = [correct(data, 90, mode)[0] for data in files]
    tags = exiftool(tmp_path, files + fixed)
    for data, before, after in zip(fixed, tags, tags[len(files) :], strict=False):
        photo = open_photo(data)
        assert "ICC_Profile:ProfileDescription" in after
        if photo.format in ("AVIF", "HEIF") and mode == "pixels":
            kept = [name for name in before if re.match("ExifTool|IFD0|ExifIFD|XMP|ICC", name)]
            before = {name: before[name] for name in kept}
        rotated = mode == "pixels" or photo.format == "WEBP"
        assert not changes(before, after, f"{POSITIONS}|{PIXELS}" if rotated else POSITIONS)
        stated = {value for name, value in after.items() if name.endswith(":Orientation")}
        assert stated <= {photo.exif_orientation}


def test_camera_files_lose_nothing(shared, tmp_path):
    paths = sorted((shared / "data" / "formats").glob("*/*.*"))
    paths = [path for path in paths if path.suffix not in (".txt", ".rst")]
    assert len(paths) == 60
    files = [path.read_bytes() for path in paths]
    fixed = [correct(data, 90)[:2] for data in files]
    tags = exiftool(tmp_path, files + [data for data, _ in fixed])
    for path, (data, method), before, after in zip(paths, fixed, tags, tags[60:], strict=False):
        allowed = POSITIONS if method == "tag" else f"{POSITIONS}|{PIXELS}"
        if method != "tag":  # The thumbnail's directory is unlinked.
            before = {name: value for name, value in before.items() if not name.startswith("IFD1")}
        growth = len(data) - path.stat().st_size
        if "MPImage1:MPImageLength" in before:
            before["MPImage1:MPImageLength"] += growth
        assert not changes(before, after, allowed), path.name
