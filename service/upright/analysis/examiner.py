"""Examines one page: divides it into regions, gathers the evidence about each, and lists faces."""

import math
from collections.abc import Sequence

from upright.analysis.evidence import FaceEvidence, PageEvidence, RegionEvidence, Row
from upright.analysis.posterior import Posterior, pooled, prior_for
from upright.analysis.region import Region
from upright.analysis.stopwatch import Stopwatch
from upright.analysis.tiers import Tiers
from upright.faces.finder import Search, min_face_size
from upright.model.folder import PRINTS, SCREENING, Model
from upright.options import Options
from upright.photo.decode import Photo
from upright.prints.finder import PrintFinder
from upright.result import ImageInfo
from upright.text.blank import is_blank
from upright.text.reader import Reader
from upright.text.skew import measure_skew
from upright.text.strokes import StrokeMap

_PLAUSIBLE = 0.1
"""A rotation at least this probable has its faint faces listed as well as its clear ones."""
_VISIBLE_TEXT_LEAD = 20.0
"""The lead in log-odds that a PDF's own text gives. It outweighs any folder's prior."""
_PAPER_SHARE = 0.5
"""Only a picture with this share in one shade is tested for being blank."""


class Examiner:
    def __init__(self, model: Model) -> None:
        self.tiers = Tiers(model)
        networks = self.tiers.networks
        self.print_finder = None
        if networks.keys() >= {SCREENING, PRINTS}:
            self.print_finder = PrintFinder(networks[SCREENING], networks[PRINTS])

    def page(self, photo: Photo, stopwatch: Stopwatch) -> Region:
        return Region.whole(photo, self.tiers.finder, stopwatch)

    def segment(self, page: Region) -> list[Region]:
        """The prints that lie on the page, or else the page itself."""
        finder, prints = self.print_finder, []
        if finder and finder.is_plausible_scan(page.pixels()):
            prints = [page.part(outline) for outline in finder.find(page.photo).outlines]
        page.stopwatch.lap("prints")
        return prints or [page]

    def examine(
        self, picture: Region, options: Options, prior: Row | None, *, undivided: bool = False
    ) -> PageEvidence:
        """The evidence about a page. A print, or a page that has none, is left `undivided`."""
        smallest = min_face_size(*picture.size, options.min_face_size, options.effort)
        card, photo = self.tiers.card, picture.photo
        tiers = card.tiers if options.evidence == "all" else [card.faces_alone]
        is_page = picture.outline is None and options.evidence == "all"
        evident = _evident(picture) if is_page else None
        regions = [picture] if evident or undivided else self.segment(picture)
        # A camera knows which way it was held, and not which way the prints before it lay.
        from_camera = photo.from_camera and regions[0].outline is None
        prior = prior_for(options, from_camera, prior)
        evidence = [evident or self.tiers.gather(each, tiers, options, prior) for each in regions]
        if is_page and not evident and photo.has_upright_text:
            evidence = [_never_rotated(each) for each in evidence]
        has_skew = options.skew and evidence[0].abstains != "blank"
        faces = None
        if options.faces:
            posteriors = [Posterior(each, prior) for each in evidence]
            faces = self._list_faces(picture, smallest, posteriors, options)
        width, height = picture.size
        image = ImageInfo(
            width=width, height=height, format=photo.format, exif_orientation=photo.exif_orientation
        )
        return PageEvidence(
            image=image,
            from_camera=from_camera,
            regions=evidence,
            faces=faces,
            skew=self._skew(picture) if has_skew else None,
        )

    def _skew(self, page: Region) -> float | None:
        """A fence or a wall has lines too, so a model with a text network looks for writing."""
        degrees = measure_skew(page)
        for tier in self.tiers.card.tiers:
            if degrees is not None and tier.kind == "text":
                reader = Reader(self.tiers.networks[tier.network])
                degrees = degrees if reader.finds_writing(StrokeMap(page)) else None
        page.stopwatch.lap("skew")
        return degrees

    def _list_faces(
        self, picture: Region, smallest: float, regions: Sequence[Posterior], options: Options
    ) -> list[FaceEvidence]:
        possible = frozenset(range(0, 4, 4 // options.turns))
        likely = frozenset(q for q, share in enumerate(pooled(regions)) if share >= _PLAUSIBLE)
        found = picture.faces(self.tiers.finder, Search(smallest, possible, likely, options.effort))
        columns = found.boxes, found.rotation_quarters, found.scores, found.landmarks, found.rolls
        faces = [
            FaceEvidence(
                box=box,
                quarters=quarters,
                log_odds=log_odds,
                landmarks=[(point.real, point.imag) for point in points],
                roll_degrees=math.degrees(roll),
            )
            for box, quarters, log_odds, points, roll in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]
        picture.stopwatch.lap("faces")
        return faces


def _evident(page: Region) -> RegionEvidence | None:
    """The evidence about a page that needs no tier: a PDF's page of text, or a blank one."""
    if (quarters := page.photo.text_quarters) is not None:
        row = [_VISIBLE_TEXT_LEAD * (each == quarters) for each in range(4)]
        return RegionEvidence(support={"text": row})
    is_paper = not page.photo.from_camera and page.thumbnail.plain_share > _PAPER_SHARE
    if is_paper and is_blank(page, page.legible_side):
        return RegionEvidence(abstains="blank")
    return None


def _never_rotated(evidence: RegionEvidence) -> RegionEvidence:
    """A PDF's page with upright text among the rest is either right side up or undecided."""
    if evidence.log_likelihoods[0] == max(evidence.log_likelihoods):
        return evidence
    return RegionEvidence(outline=evidence.outline, abstains="conflicting_evidence")
