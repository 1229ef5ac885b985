"""Maps scores to probabilities on held-out photos: a sigmoid for faces, and weights for tiers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from tqdm import tqdm

from model_build.data import scans
from model_build.data.corpus import Example, read_photos, saved_turned
from model_build.faces.boxes import grade
from upright.analysis.examiner import Examiner
from upright.analysis.posterior import Posterior
from upright.analysis.region import Region
from upright.analysis.stopwatch import Stopwatch
from upright.analysis.tiers import Finding, Scores, Tiers
from upright.arrays import Flags, Floats, Pixels
from upright.faces.finder import Search, min_face_size
from upright.model.card import Sigmoid, Tier
from upright.model.folder import Model
from upright.options import Effort, Options
from upright.photo.decode import open_photo
from upright.photo.resample import to_rgb

Weights = dict[str, list[float]]

_SIDE = 640
_UPRIGHT = frozenset({0})
_PULL, _PULL_TO_ZERO = 1.0, 0.05
"""The L2 penalties on a weight: towards its earlier value, or towards zero if it had none.

They keep the weights finite where the cases are few, and by luck all right.
"""
_EVEN = (1.0,) * 4
_THOROUGH = Options(effort="thorough")
_MISFILED = 0.001
"""The share of photos that are taken to be filed the wrong way up."""
_OLD_PRINTS, _NEGATIVES = 0.2, 0.04


@dataclass(frozen=True)
class Case:
    """A picture that was rotated and saved again."""

    file: bytes
    needed: int


def fit_sigmoid(scores: Floats, labels: Flags) -> Sigmoid:
    """Minimises the cross-entropy of eq. 15 in Popovici and Thiran."""
    inputs = np.column_stack([scores, np.ones(len(scores))])

    def loss(point: Floats) -> tuple[float, Floats]:
        exponent = inputs @ point
        entropy = np.logaddexp(0, np.where(labels, exponent, -exponent)).sum()
        gradient = (labels - expit(-exponent)) @ inputs
        return entropy + 1e-4 * point @ point, gradient + 2e-4 * point

    alpha, beta = minimize(loss, [-1.0, 0.0], jac=True).x
    return Sigmoid(alpha=alpha, beta=beta)


def calibrate_faces(model: Model, examples: Sequence[Example], effort: Effort = "fast") -> Sigmoid:
    """The sigmoid for the model's last layer, fitted to its upright detections."""
    examples = [example for example in examples if example.labelled]
    finder, scores, labels = Tiers(model).finder, [], []
    for index, photo in read_photos([example.path for example in examples], "sigmoid", _SIDE):
        size, example = (photo.width, photo.height), examples[index]
        search = Search(min_face_size(*size, effort=effort), _UPRIGHT, _UPRIGHT, effort)
        found = finder.find(photo.pixels(finder.side_needed(size, search.min_face)), size, search)
        true, known = grade(found.boxes, example.faces, example.doubtful)
        scores.append(found.scores[known])
        labels.append(true[known])
    return fit_sigmoid(np.concatenate(scores), np.concatenate(labels))


def with_scanning_effects(photos: Sequence[Example], rng: np.random.Generator) -> Iterator[Pixels]:
    """The photos, with some made into old prints and a few into negatives."""
    for _, photo in read_photos([example.path for example in photos], "held out", _SIDE):
        pixels, draw = to_rgb(photo.pixels(_SIDE)), rng.random()
        if draw < _OLD_PRINTS:
            pixels = scans.add_border(scans.recolour(pixels, rng), (rng.uniform(0, 0.08),) * 4)
        yield scans.negative(pixels, rng) if draw > 1 - _NEGATIVES else pixels


def turned_cases(pictures: Iterable[Pixels]) -> list[Case]:
    return [Case(saved_turned(pixels, i % 4), i % 4) for i, pixels in enumerate(pictures)]


class _RecordingTiers(Tiers):
    """Runs tiers as serving does, but computes each score once, and notes which ones it used."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._known: dict[object, Finding] = {}
        self._case = 0
        self._used: dict[str, Scores] = {}

    def scores_of(self, case: int, region: Region, tiers: Sequence[Tier]) -> dict[str, Scores]:
        """The scores of the tiers that run on `region`, in the order in which they do."""
        self._case, self._used = case, {}
        self.gather(region, tiers, _THOROUGH, _EVEN)
        return self._used

    def score(self, tier: Tier, region: Region, so_far: Posterior, options: Options) -> Finding:
        guided = tier.kind == "scene" and tier.start == "best_guess"
        key = self._case, region.outline, tier.name, guided and so_far.best_guess()
        if key not in self._known:
            self._known[key] = super().score(tier, region, so_far, options)
        finding = self._known[key]
        if finding.rows and not finding.abstains:
            self._used[tier.name] = finding.rows
        return finding


def calibrate_tiers(model: Model, plan: Sequence[Tier], cases: Sequence[Case]) -> list[Tier]:
    """The tiers of `plan`, each with weights that are fitted on the regions that reach it.

    Which regions those are depends on the weights of the tiers before, so the fit takes one pass
    over the cases for each tier. Until its pass, a tier that runs out of order has the weight 1.
    """
    runner, examiner = _RecordingTiers(model), Examiner(model)
    outlines = [  # Decoded pages would take gigabytes, so each pass decodes them again.
        (index, region.outline)
        for index, case in enumerate(tqdm(cases, "regions", mininterval=2))
        for region in examiner.segment(examiner.page(open_photo(case.file), Stopwatch()))
    ]
    tiers = [tier.model_copy(update={"weights": {tier.name: [1.0]}}) for tier in plan]
    earlier: Weights = {}
    for at, tier in enumerate(tiers):
        running = [each for i, each in enumerate(tiers) if i <= at or each.kind == "text"]
        scores, needed = [], []
        for index, outline in tqdm(outlines, tier.name, mininterval=2):
            page = examiner.page(open_photo(cases[index].file), Stopwatch())
            used = runner.scores_of(index, page.part(outline) if outline else page, running)
            if tier.name in used:
                names = list(used)
                scores.append({name: used[name] for name in names[: names.index(tier.name) + 1]})
                needed.append(cases[index].needed)
        base = next((each.weights for each in model.card.tiers if each.name == tier.name), {})
        known = {each.name for each in running}
        start = {name: row for name, row in (earlier | base).items() if name in known}
        earlier = fit_weights(scores, needed, start)
        tiers[at] = tier.model_copy(update={"weights": earlier})
    return tiers


def fit_weights(
    scores: Sequence[dict[str, Scores]], needed: Sequence[int], last: Weights
) -> Weights:
    """Maximum-likelihood weights, none negative. `scores` has each case's, by name."""
    start = {name: [0.0] * len(rows) for case in scores for name, rows in case.items()} | last
    if not scores:
        return start
    rows = np.array(
        [
            np.concatenate([case.get(name, np.zeros((len(w), 4))) for name, w in start.items()])
            for case in scores
        ]
    )
    true, origin = np.eye(4)[list(needed)], np.concatenate(list(start.values()))
    pulls = np.array(
        [_PULL if name in last else _PULL_TO_ZERO for name in start for _ in start[name]]
    )

    def loss(weights: Floats) -> tuple[float, Floats]:
        posterior = softmax(weights @ rows, axis=1)
        right = (1 - _MISFILED) * (posterior * true).sum(1)
        likelihood, moved = right + _MISFILED / 4, weights - origin
        gradient = np.einsum("n,nt,nkt->k", right / likelihood, posterior - true, rows)
        return pulls * moved @ moved - np.log(likelihood).sum(), gradient + 2 * pulls * moved

    fitted = iter(minimize(loss, origin, jac=True, bounds=[(0, None)] * len(origin)).x.tolist())
    return {name: [round(next(fitted), 4) for _ in weights] for name, weights in start.items()}
