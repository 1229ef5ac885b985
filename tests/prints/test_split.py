"""`prints` in the answer, and `split`, with the shipped networks."""

import io
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import upright
from model_build.evaluation.trials import camera_exif
from model_build.prints.composition import Scan
from model_build.prints.dataset import target_maps
from tests.prints.beds import BED, corner_error, photo, scan
from tests.support import encode, turned
from upright.errors import BadModel, BadOption
from upright.options import Options, SplitOptions
from upright.photo.decode import open_photo
from upright.prints.finder import PrintFinder
from upright.prints.outline import Outline

ASTRONAUT, PAGODA, ROCKET = (
    ("astronaut", (330, 400)),
    ("pagoda", (420, 280)),
    ("rocket", (400, 270)),
)


def three_prints(border=0):
    """They need 0, 90 and 180 degrees."""
    return [
        (photo(*ASTRONAUT, border), (220, 260), 3),
        (turned(photo(*PAGODA, border), 90), (630, 280), -6),
        (turned(photo(*ROCKET, border), 180), (400, 830), 24),
    ]


def difference(data, expected):
    one, other = (each.resize((24, 24)) for each in (Image.open(io.BytesIO(data)), expected))
    return abs(np.subtract(one, other, dtype=int)).mean()


@pytest.mark.parametrize("bed", [252, 15, (205, 180, 135)], ids=str)
@pytest.mark.parametrize("border", [0, 16])
def test_each_print_is_cut_out_straight_and_upright_with_its_border(analyzer, bed, border):
    placed = three_prints(border)
    cuts = analyzer.split(encode(scan(bed, *placed), quality=92))
    assert [cut.result.rotate_clockwise for cut in cuts] == [0, 90, 180]
    for cut, each, original in zip(cuts, placed, (ASTRONAUT, PAGODA, ROCKET), strict=True):
        assert corner_error(cut.corners, *each) < 3.5
        assert difference(cut.data, photo(*original, border)) < 6
        assert (cut.media_type, cut.result.prints) == ("image/jpeg", None)


def test_no_fringe_of_the_bed_is_left(analyzer):
    cuts = analyzer.split(encode(scan(0, *three_prints(border=16)), "PNG", compress_level=1))
    for cut in cuts:
        pixels = np.asarray(Image.open(io.BytesIO(cut.data)).convert("L"))
        assert min(np.rot90(pixels, quarters)[0].mean() for quarters in range(4)) > 220
    assert len(cuts) == 3


def test_the_answer_lists_the_prints_that_split_cuts(analyzer):
    placed = three_prints()
    result = analyzer.analyze(encode(scan(245, *placed)))
    assert (result.verdict, result.reason) == ("undecided", "several_pictures")
    assert [each.rotate_clockwise for each in result.prints] == [0, 90, 180]
    assert [each.skew for each in result.prints] == pytest.approx([3, -6, 24], abs=0.2)
    assert (
        max(corner_error(p.corners, *e) for p, e in zip(result.prints, placed, strict=True)) < 3.5
    )
    (face,) = result.faces
    assert 55 < face.box.x < 220 and 60 < face.box.y < 260


def test_prints_that_touch_each_get_their_own_verdict(analyzer):
    placed = [
        (turned(photo(*PAGODA), 270), (140, 210), 0),
        (photo("astronaut", (420, 420)), (490, 210), 0),
        (turned(photo(*ROCKET), 180), (200, 555), 0),
    ]
    result = analyzer.fix(encode(scan(245, *placed))).result
    assert result.verdict == "undecided"
    assert [each.rotate_clockwise for each in result.prints] == [270, 0, 180]


@pytest.mark.parametrize("bed", [15, 245])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_scan_is_rotated_if_its_prints_agree(analyzer, bed, degrees):
    picture = turned(photo(*PAGODA), degrees)
    placed = [(picture, (picture.width // 2, BED[1] - picture.height // 2), 0)]
    if bed == 245:
        placed.append((turned(photo(*ASTRONAUT), degrees), (500, 300), 2))
    fixed = analyzer.fix(encode(scan(bed, *placed)))
    assert (fixed.rotate_clockwise, len(fixed.result.prints)) == (degrees, len(placed))


def test_a_cameras_prior_does_not_apply_to_the_prints_before_it(analyzer):
    bed = scan(60, *three_prints())
    scanned, shot = (analyzer.fix(encode(bed, exif=e)).result for e in (b"", camera_exif()))
    assert shot.prints == scanned.prints


def test_the_frames_of_a_film_strip_are_its_prints(analyzer):
    strip = Image.new("RGB", (1140, 262), 8)
    for index, name in enumerate(["astronaut", "pagoda", "rocket", "coffee"]):
        strip.paste(photo(name, (270, 180)), (8 + 285 * index, 41))
    for x in range(10, 1140, 36):
        for y in (13, 229):
            ImageDraw.Draw(strip).rectangle((x, y, x + 14, y + 20), "white")
    cuts = analyzer.split(scan(255, (strip, (600, 250), 0.5), size=(1200, 500)))
    sizes = [(cut.result.image.width, cut.result.image.height) for cut in cuts]
    assert np.array(sizes) == pytest.approx(np.array([(270, 180)] * 4), abs=6)


def test_overlapping_prints_are_in_doubt_and_tidy_ones_are_not(analyzer):
    lower, upper = photo(*PAGODA), photo(*ASTRONAUT)
    for centre, doubtful in (((480, 560), True), ((480, 800), False)):
        cuts = analyzer.split(scan(245, (lower, (300, 330), 0), (upper, centre, 4)))
        assert [cut.doubtful for cut in cuts] == [doubtful] * 2


def ordinary_pictures():
    yield from (
        photo(name, (600, 450)) for name in ("pagoda", "coffee", "rocket", "brick", "coins")
    )
    yield photo("astronaut", (450, 600), border=20)
    view = Image.new("RGB", (640, 700), (225, 232, 240))
    view.paste(photo("pagoda", (640, 427)).crop((0, 230, 640, 427)), (0, 503))
    yield view
    page = scan(255, (photo("chelsea", (400, 260)), (425, 640), 0))
    for top in (80, 820):
        words = "\n".join(
            ["The parcel arrived on Tuesday, with the photographs of the house."] * 11
        )
        ImageDraw.Draw(page).text((70, top), words, 0, ImageFont.load_default(23), spacing=8)
    yield page
    yield scan(255, (Image.fromarray(skimage.data.page() > 110), (400, 500), 0))


@pytest.mark.parametrize("index", range(9))
def test_an_ordinary_photo_or_page_stays_whole_and_is_not_compressed_again(analyzer, index):
    file = encode(turned(list(ordinary_pictures())[index], 90))
    (cut,), fixed = analyzer.split(file), analyzer.fix(file)
    assert (cut.data, fixed.result.prints) == (fixed.data, None)
    assert (cut.corners[2].x, cut.corners[2].y) == Image.open(io.BytesIO(file)).size


def test_a_photo_is_screened_out_before_the_segmentation_network(analyzer, monkeypatch):
    monkeypatch.setattr("upright.prints.finder.PrintFinder.find", None)
    assert analyzer.analyze(photo("coffee", (600, 400)), Options(faces=False)).prints is None


@pytest.mark.parametrize("bed", [250, 12])
def test_a_blank_bed_gives_no_print(analyzer, bed):
    grain = np.random.default_rng(0).normal(bed, 1.5, BED[::-1]).clip(0, 255).astype(np.uint8)
    assert analyzer.split(encode(Image.fromarray(grain))) == []


def test_every_page_of_a_file_is_split(analyzer):
    first, second = scan(245, *three_prints()), scan(245, three_prints()[0])
    cuts = analyzer.split(encode(first, "TIFF", save_all=True, append_images=[second]))
    assert [(cut.page, cut.media_type) for cut in cuts] == [(1, "image/tiff")] * 3 + [
        (2, "image/tiff")
    ]


@pytest.mark.parametrize("first_corner", range(4))
def test_a_persons_outline_replaces_the_finder(analyzer, first_corner):
    file = encode(scan(245, (turned(photo(*PAGODA), 90), (300, 400), 0), three_prints()[2]))
    corners = np.roll([(160, 190), (440, 190), (440, 610), (160, 610)], first_corner, axis=0)
    (cut,) = analyzer.cuts(file, SplitOptions(), {0: [corners]})
    assert difference(cut.data, photo(*PAGODA)) < 6
    assert list(analyzer.cuts(file, SplitOptions(), {0: []})) == []
    with pytest.raises(BadOption, match="clockwise"):
        list(analyzer.cuts(file, SplitOptions(), {0: [corners[::-1]]}))


def test_a_model_without_the_finder_says_so(analyzer):
    networks = {
        name: onnx for name, onnx in analyzer.model.networks.items() if name != "prints.onnx"
    }
    without, bed = (
        upright.Analyzer(replace(analyzer.model, networks=networks)),
        scan(245, *three_prints()),
    )
    assert without.analyze(bed).prints is None
    with pytest.raises(BadModel, match="--print-steps"):
        without.split(bed)


def test_bare_paper_between_prints_is_no_print():
    """Even if the network takes it for one."""
    placed = (photo(*PAGODA), (300, 200), 0), (photo(*PAGODA), (300, 760), 0)
    outlines = [Outline(300, y, 420, 280) for y in (200, 480, 760)]
    covered, cores = target_maps(Scan(np.empty((*BED[::-1], 3)), outlines))
    maps = (np.stack([covered, cores, np.full_like(cores, 255)]) / 255 - 0.5).astype(
        np.float32
    ) * 12
    finder = PrintFinder(None, None)
    finder._maps = lambda _: maps
    layout = finder.find(open_photo(scan((235, 222, 180), *placed)))
    assert ([round(each.y) for each in layout.outlines], layout.doubtful) == ([200, 760], True)


def test_prints_that_fill_the_bed_are_told_from_one_photo(analyzer):
    names = "pagoda", "coffee", "rocket", "chelsea"
    placed = [
        (photo(name, (423, 583)), (212 + 426 * (index % 2), 292 + 586 * (index // 2)), 0)
        for index, name in enumerate(names)
    ]
    assert len(analyzer.split(scan(250, *placed))) == 4
