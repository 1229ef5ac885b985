"""What can be told of a document apart from the tiers: its own text, blankness, figures, skew."""

from collections.abc import Sequence

import cv2
import numpy as np

from upright.analysis.evidence import RegionEvidence
from upright.analysis.region import Region
from upright.photo.decode import open_photo
from upright.photo.resample import to_grey
from upright.prints.outline import Outline
from upright.text.blank import is_blank
from upright.text.reader import Reader
from upright.text.skew import measure_skew
from upright.text.strokes import FAINT, StrokeMap

_VISIBLE_TEXT_LEAD = 20.0
"""The lead in log-odds that a PDF's own text gives. It outweighs any folder's prior."""
_PAPER_SHARE = 0.5
"""Only a picture with this share in one shade is tested for being blank."""
_WRITTEN_SHARE = 0.05
"""An album's captions cover less of a page than this, and a document's writing more."""
_LEGIBLE_LEAD = 5.0
"""Writing gives one rotation this lead. Paper grain and a film's perforation do not."""
_FIGURE_MARGIN = 3
"""Pixels around a figure that are erased with it, so that its edges leave no strokes."""


def evident_without_tiers(page: Region) -> RegionEvidence | None:
    """The evidence about a page that needs no tier: a PDF's page of text, or a blank one."""
    if (quarters := page.photo.text_quarters) is not None:
        row = [_VISIBLE_TEXT_LEAD * (each == quarters) for each in range(4)]
        return RegionEvidence(support={"text": row})
    is_paper = not page.photo.from_camera and page.thumbnail.plain_share > _PAPER_SHARE
    if is_paper and is_blank(page, page.legible_side):
        return RegionEvidence(abstains="blank")
    return None


def never_rotated(evidence: RegionEvidence) -> RegionEvidence:
    """A PDF's page with upright text among the rest is either right side up or undecided."""
    if evidence.log_likelihoods[0] == max(evidence.log_likelihoods):
        return evidence
    return RegionEvidence(outline=evidence.outline, abstains="conflicting_evidence")


def are_figures(outlines: Sequence[Outline], page: Region, reader: Reader) -> bool:
    """Whether these are the figures of a document, and not prints: much writing surrounds them."""
    rest = to_grey(page.pixels()).copy()
    outside, scale = np.ones(rest.shape, np.uint8), max(rest.shape) / max(page.size)
    for outline in outlines:
        corners = outline.scaled(scale).grown(_FIGURE_MARGIN).corners
        cv2.fillConvexPoly(outside, corners.round().astype(int), 0)
    rest[outside == 0] = cv2.mean(rest, outside)[0]
    strokes = StrokeMap(open_photo(rest))
    is_full = np.mean(strokes.strokes >= 2 * FAINT) >= _WRITTEN_SHARE
    return bool(is_full and reader.examine(strokes).margin >= _LEGIBLE_LEAD)


def skew_of_writing(page: Region, reader: Reader | None) -> float | None:
    """A fence or a wall has lines too, so a model with a text network also looks for writing."""
    degrees = measure_skew(page)
    if degrees is not None and reader and not reader.finds_writing(StrokeMap(page)):
        degrees = None
    page.stopwatch.lap("skew")
    return degrees
