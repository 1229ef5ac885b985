import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from tests.support import encode
from upright.library.fingerprint import ORIENTATIONS, change_between, fingerprint_of
from upright.photo.decode import open_photo


def scan(seed, lines):
    """A white page with the dark rim of a scanner's lid, at a size that no block size divides."""
    rng, page = np.random.default_rng(seed), Image.new("L", (827, 1169), 252)
    draw, letters = ImageDraw.Draw(page), list("abcdefghijklmnopqrstuvwxyz     ")
    text = "\n".join("".join(rng.choice(letters, 50)) for _ in range(lines))
    draw.text((100, 150), text, 0, ImageFont.load_default(16), spacing=10)
    draw.line((826, 0, 826, 1169), 40)
    return page


def fingerprint(image, *format, **options):
    return fingerprint_of(open_photo(encode(image, *format, **options)))


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([1, 3, 30]), st.sampled_from(ORIENTATIONS))
def test_a_page_is_known_at_any_orientation_and_told_from_one_like_it(seed, lines, change):
    page = scan(seed, lines)
    known, changed = fingerprint(page, "PNG"), Image.fromarray(change.apply(np.asarray(page)))
    assert change_between(known, fingerprint(changed, quality=75)) == change
    assert change_between(known, fingerprint(scan(seed + 1, lines), "PNG")) is None
