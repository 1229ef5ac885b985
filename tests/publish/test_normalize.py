import io

import numpy as np
import pillow_heif
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import upright
from tests.support import encode, turned
from upright.errors import BadOption, DamagedPhoto

FORMATS = ["jpeg", "webp", "png", "avif"]
SECRET = b"PRIVATE-0451"


def opened(made):
    image = Image.open(io.BytesIO(made.data))
    assert (image.size, image.get_format_mimetype()) == ((made.width, made.height), made.media_type)
    return image


def difference(image, expected):
    return np.abs(np.asarray(image.convert("RGB"), float) - expected.convert("RGB")).mean()


def exif_with(tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    return exif


@pytest.fixture(scope="module")
def oblong(portrait):
    return portrait.crop((0, 0, 384, 512))


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("degrees", [0, 90])
def test_pixels_follow_the_tag_and_then_the_rotation(analyzer, oblong, tag, degrees):
    file = encode(oblong, exif=exif_with(tag), quality=95)
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).rotate(-degrees, expand=True)
    made = analyzer.normalize(file, format="png", rotate_clockwise=degrees, faces=False)
    assert difference(opened(made), shown) < 0.5
    assert (made.rotate_clockwise, made.faces) == (degrees, None)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_picture_is_put_right_and_its_faces_are_where_it_shows_them(analyzer, oblong, degrees):
    made = analyzer.normalize(encode(turned(oblong.resize((1536, 2048)), degrees)), max_side=512)
    assert made.rotate_clockwise == made.result.rotate_clockwise == degrees
    assert difference(opened(made), oblong) < 5
    face, found = made.faces[0], analyzer.analyze(made.data).faces[0]
    assert (face.rotate_clockwise, face.upright_box) == (0, face.box)
    assert face.box.model_dump() == pytest.approx(found.box.model_dump(), abs=10)
    assert face.roll == pytest.approx(found.roll, abs=6)
    for name, point in face.landmarks:
        assert dict(point) == pytest.approx(dict(getattr(found.landmarks, name)), abs=5)


@pytest.mark.parametrize("side", [500, 410, 305, 130, 40])
def test_fine_detail_is_filtered_as_by_lanczos(analyzer, side):
    y, x = np.mgrid[:600, :600]
    rings = Image.fromarray((127 + 100 * np.cos(np.pi * (x * x + y * y) / 1500)).astype(np.uint8))
    made = analyzer.normalize(rings, format="png", max_side=side, rotate_clockwise=0)
    assert difference(opened(made), rings.resize((side, side), Image.Resampling.LANCZOS)) < 11


def test_undecided_picture_is_not_rotated(analyzer, oblong):
    made = analyzer.normalize(encode(turned(oblong, 90)), min_confidence=1)
    assert (made.result.verdict, made.rotate_clockwise, made.width) == ("undecided", 0, 512)
    assert made.faces[0].rotate_clockwise == 90


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 320), st.sampled_from([0, 270]))
def test_it_fits_max_side_keeps_the_shape_and_never_enlarges(analyzer, w, h, side, degrees):
    options = {"max_side": side, "rotate_clockwise": degrees, "faces": False, "min_confidence": 0}
    size = opened(analyzer.normalize(encode(Image.new("RGB", (w, h))), **options)).size
    scale = min(1, side / max(w, h))
    assert max(size) == min(side, max(w, h))
    assert size[:: -1 if degrees else 1] == pytest.approx((w * scale, h * scale), abs=1)


@pytest.mark.parametrize("source", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "image"])
@pytest.mark.parametrize("format", FORMATS)
def test_nothing_but_pixels_remains(analyzer, oblong, source, format):
    exif = exif_with(1)
    exif[0x010E] = SECRET.decode()
    exif.get_ifd(0x8825)[0x0012] = exif.get_ifd(0x8769)[0xA431] = SECRET.decode()
    options = {"exif": exif.tobytes(), "xmp": b"<x>%b</x>" % SECRET, "comment": SECRET}
    small, file = oblong.resize((96, 128)), io.BytesIO()
    if source == "HEIF":
        pillow_heif.from_pillow(small).save(file, **options)
    else:
        small.save(file, source.replace("image", "JPEG"), **options)
    assert SECRET in file.getvalue()
    upload = (
        Image.open(file) if source == "image" else file.getvalue() + SECRET * (source == "JPEG")
    )
    made = analyzer.normalize(upload, format=format, faces=False, rotate_clockwise=0)
    image = opened(made)
    assert SECRET not in made.data
    assert not image.getexif() and not {"xmp", "icc_profile", "comment"} & set(image.info)
    assert difference(image, small) < 8


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("format", FORMATS)
def test_transparency_is_kept_without_a_fringe_or_laid_on_white(analyzer, mode, format):
    logo = Image.new("RGBA", (301, 301), (0, 0, 0, 0))
    logo.paste((200, 200, 200, 255), (101, 101, 200, 200))
    file = encode(logo.convert(mode), "PNG")
    image = opened(analyzer.normalize(file, format=format, max_side=70, quality=95))
    pixels = np.asarray(image.convert("RGBA"))
    assert pixels[0, 0, 3] == (255 if format == "jpeg" else 0)
    assert pixels[35, 35].tolist() == pytest.approx([200, 200, 200, 255], abs=3)
    assert pixels[pixels[..., 3] > 60][:, :3].min() > 180
    if format == "jpeg":
        assert pixels[0, 0].min() > 250


@pytest.mark.parametrize("mode", ["1", "L", "I;16", "CMYK", "F"])
def test_other_depths_and_colour_models_become_eight_bits(analyzer, oblong, mode):
    shown = oblong.convert("L" if mode in ("I;16", "F") else mode)
    stored = {
        "I;16": lambda: Image.fromarray(np.asarray(shown, np.uint16) * 257),
        "F": lambda: Image.fromarray(np.asarray(shown, np.float32) / 255),
    }.get(mode, lambda: shown)()
    image = opened(analyzer.normalize(encode(stored, "TIFF"), format="png", rotate_clockwise=0))
    assert image.mode == ("RGB" if mode == "CMYK" else "L")
    assert difference(image, shown) < 1


@pytest.mark.parametrize(("max_side", "decoded_width"), [(2048, 3200), (1600, 1600), (200, 800)])
def test_a_jpeg_is_decoded_once_and_no_more_finely_than_needed(
    analyzer, portrait, monkeypatch, max_side, decoded_width
):
    file, widths, decode = encode(portrait.resize((3200, 2400))), [], simplejpeg.decode_jpeg

    def counted(*arguments, **keywords):
        pixels = decode(*arguments, **keywords)
        widths.append(pixels.shape[1])
        return pixels

    monkeypatch.setattr(simplejpeg, "decode_jpeg", counted)
    assert analyzer.normalize(file, max_side=max_side).faces
    assert widths == [decoded_width]


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_one_page_of_a_document(analyzer, portrait, oblong, format):
    file = encode(portrait, format, save_all=True, append_images=[turned(oblong, 90)])
    made = analyzer.normalize(file, page=2, max_side=512)
    assert made.rotate_clockwise == 90
    assert difference(opened(made), oblong) < 8
    with pytest.raises(BadOption, match="no page 3"):
        analyzer.normalize(file, page=3)


def test_an_animation_gives_its_first_frame(analyzer, oblong):
    file = encode(oblong, "GIF", save_all=True, append_images=[turned(oblong, 180)])
    image = opened(analyzer.normalize(file, format="webp"))
    assert image.n_frames == 1 and difference(image, oblong) < 8


@pytest.mark.parametrize("format", ["jpeg", "webp", "avif"])
def test_quality_sets_the_size(analyzer, oblong, format):
    sizes = [len(analyzer.normalize(oblong, format=format, quality=q).data) for q in (20, None, 98)]
    assert sizes == sorted(set(sizes))


def test_a_file_that_is_cut_short_is_refused(oblong):
    with pytest.raises(DamagedPhoto):
        upright.normalize(encode(oblong)[:-3000])
