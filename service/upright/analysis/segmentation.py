"""Divides a page into regions: the prints that lie on it, or else the page itself."""

from collections.abc import Sequence

from upright.analysis.posterior import Posterior, disagree, prior_for
from upright.analysis.prints import find_prints
from upright.analysis.region import Region
from upright.analysis.tiers import Tiers
from upright.options import Options


def segment(page: Region, tiers: Tiers, options: Options) -> list[Region]:
    bed = page.thumbnail.bed_shade
    outlines = [] if bed is None else find_prints(page.pixels(), page.size, bed)
    page.stopwatch.lap("prints")
    prints = [page.part(outline) for outline in outlines]
    return [page] if not prints or _is_document(page, prints, tiers, options) else prints


def _is_document(page: Region, prints: Sequence[Region], tiers: Tiers, options: Options) -> bool:
    """A document's figures and paragraphs look like prints, but its writing all runs one way."""
    reading = [tier for tier in tiers.card.tiers if tier.kind == "text"]
    even = prior_for(Options(turns=options.turns), from_camera=False)

    def read(region: Region) -> Posterior:
        return Posterior(tiers.gather(region, reading, options, even), even)

    if options.evidence == "faces" or not read(page).is_settled(options.min_confidence):
        return False
    return len(prints) == 1 or not disagree([read(each) for each in prints])
