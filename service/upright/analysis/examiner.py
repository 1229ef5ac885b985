"""Examines one page: divides it into regions, gathers the evidence about each, and lists faces."""

import math
from collections.abc import Sequence

from upright.analysis.documents import (
    are_figures,
    evident_without_tiers,
    never_rotated,
    skew_of_writing,
)
from upright.analysis.evidence import FaceEvidence, PageEvidence, Row
from upright.analysis.posterior import Posterior, pooled, prior_for
from upright.analysis.region import Region
from upright.analysis.stopwatch import Stopwatch
from upright.analysis.tiers import Tiers
from upright.faces.finder import Search, min_face_size
from upright.model.folder import PRINTS, SCREENING, Model
from upright.options import Options
from upright.photo.decode import Photo
from upright.prints.finder import Layout, PrintFinder
from upright.result import ImageInfo
from upright.text.reader import Reader

_PLAUSIBLE = 0.1
"""A rotation at least this probable has its faint faces listed as well as its clear ones."""


class Examiner:
    def __init__(self, model: Model) -> None:
        self.tiers = Tiers(model)
        networks = self.tiers.networks
        self.print_finder = None
        if networks.keys() >= {SCREENING, PRINTS}:
            self.print_finder = PrintFinder(networks[SCREENING], networks[PRINTS])
        reading = (tier.network for tier in model.card.tiers if tier.kind == "text")
        self._reader = next((Reader(networks[name]) for name in reading), None)

    def page(self, photo: Photo, stopwatch: Stopwatch) -> Region:
        return Region.whole(photo, self.tiers.finder, stopwatch)

    def layout(self, page: Region) -> Layout:
        """Where the prints lie on the page, if it has any."""
        layout = self.print_finder.find(page.photo) if self.print_finder else Layout()
        if layout.outlines and self._reader and are_figures(layout.outlines, page, self._reader):
            return Layout(doubtful=True)
        return layout

    def segment(self, page: Region) -> list[Region]:
        """The prints on the page, or else the page itself. Most photos are screened out first."""
        prints = []
        if self.print_finder and self.print_finder.is_plausible_scan(page.pixels()):
            prints = [page.part(outline) for outline in self.layout(page).outlines]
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
        evident = evident_without_tiers(picture) if is_page else None
        regions = [picture] if evident or undivided else self.segment(picture)
        # A camera knows which way it was held, and not which way the prints before it lay.
        from_camera = photo.from_camera and regions[0].outline is None
        prior = prior_for(options, from_camera, prior)
        evidence = [evident or self.tiers.gather(each, tiers, options, prior) for each in regions]
        if is_page and not evident and photo.has_upright_text:
            evidence = [never_rotated(each) for each in evidence]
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
            skew=skew_of_writing(picture, self._reader) if has_skew else None,
        )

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
