"""Runs a model's list of stages, cheapest first, until the verdict is settled.

Serving, calibration and evaluation all come through `is_due` and `Stages.score`.
"""

from collections.abc import Sequence

from upright.analysis.evidence import Evidence, Row, disagree
from upright.analysis.picture import Picture
from upright.analysis.scene import view_scene
from upright.faces.finder import FaceFinder, Search, by_turn, min_face_size
from upright.model.card import FaceStage, SceneStage, Stage, TextStage
from upright.model.folder import Model
from upright.model.runtime import Network
from upright.options import MIN_CONFIDENCE, MIN_CONFIDENCE_TO_WRITE, Effort, Options
from upright.photo.orientation import Orientation
from upright.text.reader import Reader

_LEAST_GOAL = {"fast": MIN_CONFIDENCE, "thorough": MIN_CONFIDENCE_TO_WRITE}
"""A lower `min_confidence` than this changes the verdict only, and not the work done."""
_CAMERA_PRIOR = 0.9
"""The share of a camera's photos that are taken to be upright already."""


def is_due(stage: Stage, evidence: Evidence, options: Options) -> bool:
    return evidence.doubt > stage.doubt * (1 - _goal(options)) and _runs_at(stage, options.effort)


def _goal(options: Options) -> float:
    return max(_LEAST_GOAL[options.effort], options.min_confidence)


def _runs_at(stage: Stage, effort: Effort) -> bool:
    return stage.effort in ("fast", effort)


class Stages:
    def __init__(self, model: Model) -> None:
        self._card, self._face_networks = model.card, model.face_networks
        self._networks = {name: Network(onnx) for name, onnx in model.networks.items()}
        self.finder = FaceFinder(model, self._networks)

    def open_networks(self, effort: Effort) -> None:
        used = {s.network for s in self._card.stages if s.kind != "faces" and _runs_at(s, effort)}
        for name in used | self._face_networks:
            self._networks[name].open()

    def weigh_prints(self, picture: Picture, options: Options) -> list[Evidence]:
        """The evidence on each print that lies on a bed in `picture`, or else on the whole."""
        stages = self._card.stages if options.evidence == "all" else [self._card.faces_alone]
        prints = picture.prints()
        if not prints or self._is_page(picture, prints, stages, options):
            prints = [picture]
        return [self.weigh(each, stages, options) for each in prints]

    def _is_page(
        self, picture: Picture, prints: Sequence[Picture], stages: Sequence[Stage], options: Options
    ) -> bool:
        """A page's figures and paragraphs look like prints, but its writing all runs one way."""
        reading = [stage for stage in stages if stage.kind == "text"]
        whole = self.weigh(picture, reading, options)
        if not whole.scores or max(whole.posterior) < _goal(options):
            return False
        return len(prints) == 1 or not disagree([self.weigh(p, reading, options) for p in prints])

    def weigh(self, picture: Picture, stages: Sequence[Stage], options: Options) -> Evidence:
        prior = options.prior_upright
        if prior == "auto":
            prior = _CAMERA_PRIOR if picture.photo.from_camera else None
        evidence = Evidence(options.turns, prior)
        for stage in stages:
            if is_due(stage, evidence, options) and (
                scores := self.score(stage, picture, evidence, options)
            ):
                evidence.add(stage, scores)
        return evidence

    def score(
        self, stage: Stage, picture: Picture, evidence: Evidence, options: Options
    ) -> Sequence[Row]:
        """The stage's rows of scores, or none if it has nothing to say of this picture."""
        match stage:
            case SceneStage():
                scores = self._scene(stage, picture, evidence)
            case FaceStage():
                scores = self._faces(stage, picture, evidence, options)
            case TextStage():
                scores = self._text(stage, picture)
        picture.stopwatch.lap("faces" if stage.kind == "faces" else stage.network.partition(".")[0])
        return scores

    def _scene(self, stage: SceneStage, picture: Picture, evidence: Evidence) -> list[Row]:
        guided = stage.start == "best_guess"
        start = evidence.best_guess() if guided else picture.glance.brightest_side
        shown = Orientation((start + stage.quarters) % 4).then(Orientation(mirrored=stage.mirrored))
        network = self._networks[stage.network]
        return [view_scene(network, picture.pixels(), stage.side, shown).tolist()]

    def _faces(
        self, stage: FaceStage, picture: Picture, evidence: Evidence, options: Options
    ) -> list[Row]:
        asked = options.min_face_size if options.evidence == "faces" else None
        smallest = max(min_face_size(*picture.size, asked), stage.smallest * max(picture.size))
        turns = frozenset(evidence.turns)
        search = Search(smallest, turns, turns if stage.faint else frozenset())
        scores: list[Row] = by_turn(picture.faces(self.finder, search)).tolist()
        return scores

    def _text(self, stage: TextStage, picture: Picture) -> list[Row]:
        if picture.glance.plain < stage.least_plain:
            return []
        scores = picture.writing(Reader(self._networks[stage.network]), stage.least_ink)
        return [scores.tolist()] if scores.any() else []
