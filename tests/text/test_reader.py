"""The reader's rules, with a stand-in for the network; then the shipped network's reading."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from model_build.text.layouts import prose
from model_build.text.pages import drawn_pages
from model_build.text.scripts import KNOWN
from tests.text.papers import page
from upright.model.folder import SHIPPED, load_model
from upright.model.runtime import Network
from upright.options import FixOptions
from upright.photo.decode import open_photo
from upright.text.reader import Reader
from upright.text.sections import read_in_sections
from upright.text.strokes import StrokeMap

UPRIGHT, INVERTED, NOTHING, FOREIGN = np.eye(6, dtype=np.float32)[[0, 2, 4, 5]]


def with_sign(photo, needed):
    sign = Image.new("RGB", (170, 30), "white")
    ImageDraw.Draw(sign).text((5, 2), "Bread and cakes", "black", ImageFont.load_default(21))
    image = Image.fromarray(photo)
    image.paste(sign.rotate(90 * needed, expand=True), (20, 20))
    return np.asarray(image)


class Watched:
    def __init__(self, pixels):
        self.photo, self.sides = open_photo(pixels), set()

    def pixels(self, long_side):
        self.sides.add(long_side)
        return self.photo.pixels(long_side)


def read(pixels, *answers):
    """The scores, the patches read and the decodes asked for, when `answers` repeat."""
    counts, picture = [], Watched(pixels)

    def network(patches):
        counts.append(len(patches))
        return np.resize(answers, (len(patches), 6))

    return Reader(network).examine(StrokeMap(picture)).scores.tolist(), sum(counts), picture.sides


def test_a_clear_page_is_read_from_its_first_decode():
    scores, patches, sides = read(page(), UPRIGHT)
    assert scores == [0, -10, -10, -10] and patches <= 24 and sides == {200}


def test_doubt_is_taken_to_finer_levels_and_opposite_patches_cancel():
    scores, patches, sides = read(page(), UPRIGHT, INVERTED)
    assert scores[0] == pytest.approx(scores[2], abs=1.5) and scores[1] == scores[3] <= -3
    assert patches > 48 and sides == {200, 512, 1024}


def test_a_picture_without_writing_costs_one_batch_at_most():
    assert read(page(), NOTHING) == ([0] * 4, 8, {200})


def test_the_grain_of_bare_paper_does_not_outweigh_a_few_words():
    paper = np.random.default_rng(0).normal(200, 0.7, (300, 440)).round().astype(np.uint8)
    back = Image.fromarray(paper)
    ImageDraw.Draw(back).text((60, 40), "Anna and Joe, 1962", 140, ImageFont.load_default(12))
    assert read(back, INVERTED)[0][0] < -4


def test_in_a_foreign_script_the_patches_that_seem_known_give_only_a_hint():
    assert read(page(), UPRIGHT, FOREIGN)[0] == pytest.approx([0, -0.9, -0.9, -0.9])


def test_writing_that_is_a_small_share_of_the_strokes_counts_for_nothing():
    assert read(page(), UPRIGHT, *[NOTHING] * 7)[0] == [0] * 4


def scores_of(reader, pixels):
    return reader.examine(StrokeMap(open_photo(pixels))).scores


@pytest.fixture(scope="module")
def reader():
    networks = load_model(SHIPPED).networks
    if "text.onnx" not in networks:
        pytest.skip("the shipped model has no text stage")
    return Reader(Network(networks["text.onnx"]))


@pytest.mark.parametrize("needed", range(4))
@pytest.mark.parametrize(
    "options", [{}, {"paper": 15, "ink": 220}, {"size": 15}, {"lines": 2, "size": 44, "ink": 150}]
)
def test_pages_are_read_at_every_rotation(reader, options, needed):
    scores = scores_of(reader, np.rot90(page(**options), needed))
    assert scores[needed] == 0 and np.delete(scores, needed).max() < -6


@pytest.mark.parametrize("needed", range(4))
@pytest.mark.parametrize("photo", [data.coffee, data.astronaut])
def test_a_sign_in_a_photo_cannot_rotate_it(reader, photo, needed):
    assert np.ptp(scores_of(reader, with_sign(photo(), needed))) < 2


@pytest.mark.parametrize("repeats", [(15, 18), (46, 58)])
def test_a_repeated_motif_is_not_writing(reader, repeats):
    motif = Image.fromarray(data.astronaut()).crop((180, 75, 270, 170)).resize((26, 26))
    assert not scores_of(reader, np.tile(np.asarray(motif), (*repeats, 1))).any()


@pytest.mark.parametrize("needed", range(4))
def test_a_page_is_not_judged_by_a_figure_that_has_no_way_up(analyzer, needed):
    sheet = page(lines=8).copy()
    sheet[700:1600, 170:1070] = np.asarray(Image.fromarray(data.cell()).resize((900, 900)))
    result = analyzer.analyze(np.rot90(sheet, needed))
    assert (result.rotate_clockwise, result.reason) == (90 * needed, "text")


@pytest.mark.parametrize(("second", "expected"), [(0, 0), (1, None), (2, None)])
def test_letters_on_one_bed_must_lie_the_same_way(analyzer, second, expected):
    bed = np.full((2000, 2900), 40, np.uint8)
    bed[120:1880, 140:1380], bed[120:1360, 1520:2760] = (
        page(),
        np.rot90(page(lines=12)[:1240], second),
    )
    result, seconds = analyzer.analyze_timed(bed, FixOptions())
    assert result.rotate_clockwise == expected and "large" not in seconds


@pytest.mark.parametrize("needed", range(4))
def test_a_very_long_page_is_read_in_sections(reader, needed):
    roll = np.vstack([page()[::2, ::2]] * 12)
    reading = read_in_sections(reader, np.rot90(roll, needed))
    assert reading.scores.argmax() == needed and reading.margin > 6


def test_sections_that_disagree_leave_the_page_undecided(reader):
    sheet = page(size=34)[:1024, :1024]
    reading = read_in_sections(reader, np.vstack([sheet, sheet, np.rot90(sheet, 2)]))
    assert (reading.margin, reading.abstains) == (0, "conflicting_evidence")


@pytest.mark.parametrize("script", KNOWN, ids=lambda script: script.name)
def test_a_mirrored_page_is_not_rotated(fonts, reader, script):
    for drawn in drawn_pages(3, 9, True, [script], {prose: 1}):
        reading = reader.examine(StrokeMap(open_photo(drawn.pixels[:, ::-1].copy())))
        assert reading.scores[0] > -4
