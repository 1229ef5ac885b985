"""Gathers evidence about a region tier by tier, cheapest first, until its rotation is settled.

Serving and calibration both run `Tiers.gather`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from upright.analysis.evidence import ZEROS, Kind, RegionEvidence, Row
from upright.analysis.posterior import Posterior
from upright.analysis.region import Region
from upright.analysis.scene import view_scene
from upright.faces.finder import FaceFinder, Search, min_face_size, scores_by_rotation
from upright.model.card import FaceTier, SceneTier, TextTier, Tier
from upright.model.folder import PRINTS, SCREENING, Model
from upright.model.runtime import Network
from upright.options import Effort, Options
from upright.photo.orientation import Orientation
from upright.result import Reason
from upright.text.reader import Reader, Reading
from upright.text.sections import OVERSIZE, read_in_sections
from upright.text.strokes import StrokeMap

Scores = Sequence[Row]

_READ = 5.0
"""An oversize page is read in sections, unless its writing has this lead as a whole."""


class Finding(NamedTuple):
    """What one tier says of a region."""

    rows: Scores = ()
    """There are none if it has nothing to say."""
    abstains: Reason | None = None
    """Set for a page whose writing is unclear. The scene networks must not decide it."""


def should_run(tier: Tier, posterior: Posterior, options: Options) -> bool:
    threshold = tier.thresholds.get(options.effort)
    return threshold is not None and not posterior.is_settled(
        max(threshold, options.min_confidence)
    )


class Tiers:
    def __init__(self, model: Model) -> None:
        self.card, self._face_networks = model.card, model.face_networks
        self.networks = {name: Network(onnx) for name, onnx in model.networks.items()}
        self.finder = FaceFinder(model, self.networks)

    def open_networks(self, effort: Effort) -> None:
        used = {t.network for t in self.card.tiers if t.kind != "faces" and effort in t.thresholds}
        for name in used | self._face_networks | ({SCREENING, PRINTS} & self.networks.keys()):
            self.networks[name].open()

    def gather(
        self, region: Region, tiers: Sequence[Tier], options: Options, prior: Row
    ) -> RegionEvidence:
        """Run each of `tiers` at most once. The prior decides only how many of them are needed."""
        ordered = sorted(tiers, key=lambda tier: not _goes_first(tier, region))
        scores: dict[str, tuple[Kind, Scores]] = {}
        posterior, used = Posterior(RegionEvidence(), prior), 0
        for index, tier in enumerate(ordered):
            if not should_run(tier, posterior, options):
                continue
            used, (rows, abstains) = index + 1, self.score(tier, region, posterior, options)
            if abstains:
                alone = _weighted({tier.name: (tier.kind, rows)}, tier.weights)
                return alone.model_copy(update={"outline": region.outline, "abstains": abstains})
            if rows:
                scores[tier.name] = tier.kind, rows
                posterior = Posterior(_weighted(scores, tier.weights), prior)
        unused = [tier.name for tier in ordered[used:]]
        return posterior.evidence.model_copy(
            update={"outline": region.outline, "unused_tiers": unused}
        )

    def score(self, tier: Tier, region: Region, so_far: Posterior, options: Options) -> Finding:
        match tier:
            case SceneTier():
                finding = Finding(self._scene(tier, region, so_far))
            case FaceTier():
                finding = Finding(self._faces(tier, region, options))
            case TextTier():
                finding = self._text(tier, region, options.effort)
        region.stopwatch.lap("faces" if tier.kind == "faces" else tier.network.partition(".")[0])
        return finding

    def _scene(self, tier: SceneTier, region: Region, so_far: Posterior) -> Scores:
        guided = tier.start == "best_guess"
        start = so_far.best_guess() if guided else region.thumbnail.brightest_side
        shown = Orientation((start + tier.quarters) % 4).then(Orientation(mirrored=tier.mirrored))
        return [view_scene(self.networks[tier.network], region.pixels(), tier.side, shown).tolist()]

    def _faces(self, tier: FaceTier, region: Region, options: Options) -> Scores:
        asked = options.min_face_size if options.evidence == "faces" else None
        smallest = max(min_face_size(*region.size, asked), tier.smallest * max(region.size))
        rotations = frozenset(range(0, 4, 4 // options.turns))
        search = Search(smallest, rotations, rotations if tier.faint else frozenset())
        scores: Scores = scores_by_rotation(region.faces(self.finder, search)).tolist()
        return scores

    def _text(self, tier: TextTier, region: Region, effort: Effort) -> Finding:
        reader, strokes = Reader(self.networks[tier.network]), StrokeMap(region)
        reading = Reading(np.zeros(4))
        if strokes.ink_share() >= tier.min_ink.get(effort, 0):
            reading = reader.examine(strokes)
        is_unread = reading.margin < _READ and reading.abstains != "conflicting_evidence"
        if is_unread and _goes_first(tier, region) and region.legible_side > OVERSIZE:
            reading = read_in_sections(reader, region.pixels(region.legible_side))
        scores, abstains = reading
        return Finding([scores.tolist()] if scores.any() else [], abstains)


def _goes_first(tier: Tier, region: Region) -> bool:
    """A picture that looks like paper is read first, since a clear page needs nothing else."""
    return tier.kind == "text" and region.thumbnail.plain_share >= tier.first_if_plain


def _weighted(
    scores: Mapping[str, tuple[Kind, Scores]], weights: Mapping[str, list[float]]
) -> RegionEvidence:
    """All rotations share the weights, so that only a prior can favour one of them."""
    support: dict[Kind, list[float]] = {}
    best_faces = ZEROS
    for name, (kind, rows) in scores.items():
        total = support.setdefault(kind, list(ZEROS))
        for weight, row in zip(weights.get(name, ()), rows, strict=False):
            for quarters in range(4):
                total[quarters] += weight * row[quarters]
        if kind == "faces":
            best_faces = rows[-1]
    return RegionEvidence(support=support, best_faces=list(best_faces))
