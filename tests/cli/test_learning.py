"""`fix` learns from a folder how its photos lie."""

import sys

import pytest
from PIL import Image
from tqdm import tqdm

from tests.cli.conftest import tag
from tests.support import encode, turned
from upright.analysis.analyzer import Analyzer
from upright.analysis.evidence import RegionEvidence


@pytest.fixture
def box(put, portrait, monkeypatch):
    """Writes photos whose evidence the test chooses, by way of their size.

    Each has a lead in log-likelihood for one rotation, and another once all tiers have run.
    """
    known, examine = {}, Analyzer.examine

    def write(name, degrees, lead=8.0, final_lead=None, make=None):
        side, exif = 40 + len(known), Image.Exif()
        exif.update({0x010F: make} if make else {})
        known[side] = degrees // 90, lead, final_lead
        put(f"box/{name}.jpg", encode(turned(portrait.resize((side, side)), degrees), exif=exif))

    def scripted(self, photo, options):
        quarters, lead, final_lead = known[photo.width]
        quarters -= {1: 0, 6: 1, 3: 2, 8: 3}[photo.exif_orientation]
        is_final = final_lead is None or options.min_confidence == 1
        lead = final_lead if final_lead and is_final else lead
        region = RegionEvidence(
            support={"scene": [lead * (q == quarters % 4) for q in range(4)]},
            unused_tiers=[] if is_final else [self.card.tiers[-1].name],
        )
        quick = options.model_copy(update={"min_confidence": 0, "effort": "fast"})
        return [
            page.model_copy(update={"regions": [region]}) for page in examine(self, photo, quick)
        ]

    monkeypatch.setattr(Analyzer, "warm_up", lambda *_: None)
    monkeypatch.setattr(Analyzer, "examine", scripted)
    return write


def fix(cli, *words):
    ran = cli("fix", *words, "--json", confidence=None)
    return {row["path"][4:-4]: row for row in ran.rows}, ran.err


def test_an_upright_folder_settles_the_weak_and_looks_closer_at_those_that_disagree(cli, box):
    for number in range(30):
        box(number, 0)
    box("weak", 0, lead=3)
    box("misjudged", 180, lead=5.5)
    box("turned", 90, lead=5.5, final_lead=12)
    alone, _ = fix(cli, "box/weak.jpg", "box/misjudged.jpg", "-n")
    assert [row["rotate_clockwise"] for row in alone.values()] == [None, 180]
    rows, summary = fix(cli, "box", "-n")
    assert [rows[name]["rotate_clockwise"] for name in (*alone, "turned")] == [0, None, 90]
    learned = rows["weak"]["learned_prior"]
    assert (learned["photos"], learned["shares"]["0"]) == (33, pytest.approx(0.87, abs=0.02))
    assert f"Learned from 33 photos in box: {learned['shares']['0']:.0%} upright" in summary
    assert fix(cli, "box", "-n", "--no-cache", "-j1")[0] == rows
    assert "learned_prior" not in fix(cli, "box", "-n", "--prior-upright", 0.5)[0]["weak"]


@pytest.mark.parametrize("cache", [[], ["--no-cache"]])
def test_a_second_run_learns_the_same_and_turns_nothing_more(cli, box, cache):
    for number in range(30):
        box(number, 180, make="Feeder")
    box("weak", 180, lead=3, make="Feeder")
    box("weakly upright", 0, lead=3, make="Feeder")
    box("another camera", 180, lead=3, make="Phone")
    first, summary = fix(cli, "box", "--in-place", *cache)
    assert "32 photos by Feeder in box" in summary
    assert [tag(f"box/{name}.jpg") for name in ("weak", "weakly upright", "another camera")] == [
        3,
        1,
        1,
    ]
    second, summary = fix(cli, "box", "--in-place", *cache)
    assert "33 photos: 31 right side up, 2 undecided." in summary
    assert all(
        second[name].get("learned_prior") == first[name].get("learned_prior") for name in first
    )


def test_the_progress_bar_covers_judging_and_writing(cli, box, monkeypatch):
    for number in range(20):
        box(number, 0)
    ends = []
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(tqdm, "__exit__", lambda bar, *_: ends.append((bar.n, bar.total)))
    cli("fix", "box", "--in-place")
    assert ends == [(40, 40)]
