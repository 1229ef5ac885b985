"""Pages through the public interface, at the defaults of `fix`."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from tests.text.papers import A4, WORDS, back, leaning, page
from upright.options import FixOptions


def chart(label_degrees):
    """A heading and a caption, around bars whose vertical labels hold most of the words."""
    image, font = Image.new("L", A4, 255), ImageFont.load_default(24)
    draw = ImageDraw.Draw(image)
    draw.text((120, 90), "Parcels that arrived by the river", 0, ImageFont.load_default(34))
    draw.text((120, 1500), "Figure 3: the old house, and who left for Halifax", 0, font)
    for index, x in enumerate(range(150, 1100, 48)):
        draw.rectangle((x, 250 + index * 137 % 500, x + 32, 900), 120)
        label = Image.new("L", (300, 32), 255)
        ImageDraw.Draw(label).text((0, 0), " ".join(WORDS[index : index + 4]), 0, font)
        image.paste(label.rotate(label_degrees, expand=True), (x, 915))
    return np.asarray(image)


@pytest.mark.parametrize("needed", range(4))
@pytest.mark.parametrize("label_degrees", [90, 270])
def test_vertical_labels_do_not_outvote_the_heading(analyzer, label_degrees, needed):
    result, seconds = analyzer.analyze_timed(np.rot90(chart(label_degrees), needed), FixOptions())
    assert (result.verdict, result.reason) == ("undecided", "conflicting_evidence")
    assert "large" not in seconds


@pytest.mark.parametrize("degrees", [90, 270])
def test_a_number_stamped_in_the_margin_does_not_unsettle_a_letter(analyzer, degrees):
    image, stamp = Image.fromarray(page()), Image.new("L", (170, 40), 245)
    ImageDraw.Draw(stamp).text((0, 0), "82093117", 0, ImageFont.load_default(34))
    image.paste(stamp.rotate(degrees, expand=True), (1170, 1450))
    assert analyzer.analyze(image.rotate(180), FixOptions()).rotate_clockwise == 180


def test_a_blank_back_has_its_own_reason_whatever_the_prior(analyzer):
    result = analyzer.analyze(back(100), prior_upright=0.999, skew=True)
    assert (result.verdict, result.reason, result.skew) == ("undecided", "blank", None)
    assert analyzer.analyze(back(100, "See over")).reason != "blank"


def test_skew_is_measured_only_when_asked_for_and_only_on_writing(analyzer):
    scan = np.rot90(leaning(page(), -6.5))
    result = analyzer.analyze(scan, skew=True)
    assert (result.rotate_clockwise, result.skew) == (90, pytest.approx(-6.5, abs=0.11))
    assert analyzer.analyze(scan).skew is None
    assert analyzer.analyze(data.brick(), skew=True).skew is None
