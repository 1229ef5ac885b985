"""The memo's experiments on whole CMU+MIT images: figures 4, 6 and 8, and the two layers."""

from collections.abc import Mapping, Sequence
from time import thread_time

import numpy as np

from model_build.data.corpus import Example, read_photos
from model_build.faces.layers import assemble, prune
from model_build.faces.selection import TermOrder
from model_build.faces.svm import term_count
from model_build.papers.data import LabelledWindows
from model_build.papers.histograms import EDGES, LOWEST, full_pyramid, roc, score_histograms
from model_build.papers.inputs import InputSet, fit_svm, identity
from model_build.papers.output import Curves, OutputFolder, Row, draw_roc, found_columns
from model_build.steps import Steps
from upright.arrays import Floats
from upright.faces.memo import MemoScanner
from upright.faces.pyramid import Pyramid
from upright.model.folder import Model
from upright.model.svm_weights import SvmWeights

_COUNTS = 20, 30, 40, 50, 60, 80, 100
_GRADIENT, _FULL = "50 PCA grey/gradient", "283 grey, 40,469 terms"
_LINEAR, _BOTH = "layer 1", "both layers"
_PRUNED: dict[str, tuple[int, TermOrder]] = {
    "500 terms": (500, "weighted"),
    "1000 terms": (1000, "weighted"),
    "1000 terms by weight alone": (1000, "weight"),
}
_FIGURES = {
    "memo-fig4-gradients": ["50 PCA grey", _GRADIENT],
    "memo-fig6-features": [f"{count} PCA grey" for count in _COUNTS if count != 50],
    "memo-fig8-terms": ["500 terms", "1000 terms", "60 PCA grey", _FULL],
}
_TIMED_IMAGES = 6


class Classifiers:
    """Every classifier that the figures compare, sharing projections. Calling it scores them."""

    def __init__(self, sets: Mapping[str, InputSet], train: LabelledWindows, system: Model) -> None:
        self._grey, self._gradient = sets["PCA grey"], sets["PCA grey/gradient"]
        self._layers, self._threshold = system.layers, system.card.wide_gate.linear
        z, y = self._grey(train.x), train.labels
        self._on_pca = {f"{count} PCA grey": fit_svm(z[:, :count], y) for count in _COUNTS}
        for name, (terms, order) in _PRUNED.items():
            pruned, _ = prune(self._on_pca["60 PCA grey"], z[:, :60], y, terms, order, None)
            self._on_pca[name] = pruned
        self._on_gradients = fit_svm(self._gradient(train.x, 50), y)
        self.full = fit_svm(train.x, y)
        self.names = [*self._on_pca, _GRADIENT, _FULL, _LINEAR, _BOTH]

    def __call__(self, x: Floats) -> Floats:
        """Layer 1's score is given relative to its threshold."""
        rows = np.ascontiguousarray(x)
        z = self._grey(rows, max(_COUNTS))
        scores = [svm.decide(z[:, : svm.features]) for svm in self._on_pca.values()]
        scores += [self._on_gradients.decide(self._gradient(x, 50)), self.full.decide(rows)]
        first = x @ self._layers.linear + self._layers.linear_bias - self._threshold
        both = np.full(len(x), LOWEST, np.float32)
        both[first > 0] = self._layers.quadratic(rows[first > 0])
        return np.array([*scores, first, both])


def multiplications(passed: float, features: int, terms: int) -> float:
    """For each window, if this share passes layer 1 (the memo's footnote 7)."""
    return MemoScanner.size + passed * (features * MemoScanner.size + 2 * terms)


def compare_classifiers(
    classifiers: Classifiers,
    examples: Sequence[Example],
    row_step: int,
    steps: Steps,
    out: OutputFolder,
) -> Curves:
    histograms = score_histograms(examples, classifiers, row_step, steps)
    curves = {name: roc(histograms, index) for index, name in enumerate(classifiers.names)}
    counts = {
        "images": len(examples),
        "faces": sum(len(example.faces) for example in examples),
        "faces that some window frames": histograms["faces"][0].sum(),
        "windows": histograms["windows"].item(),
        "background windows scored": histograms["background"][0].sum(),
    }
    out.facts("memo-cmu-mit", f"CMU+MIT, with background from one row in {row_step}", counts)
    for name, shown in _FIGURES.items():
        with out.figure(name) as (axes,):
            draw_roc(axes, "CMU+MIT", {each: curves[each] for each in shown}, (1e-7, 1e-2))
    rows: list[Row] = [
        {"classifier": name, **found_columns(curve, (1e-6, 1e-5, 1e-4, 1e-3))}
        for name, curve in curves.items()
    ]
    out.table("memo-fig4-6-8-roc", "Figures 4, 6 and 8: whole images", rows)
    return curves


def show_first_layer(curves: Curves, system: Model, output: OutputFolder) -> None:
    false, found = curves[_LINEAR]
    points = {
        "the model's, from CBCL's training part": int(np.flatnonzero(EDGES[::-1] == 0)[0]),
        "99.8% of faces kept": int(np.argmax(found >= 0.998)),
        "99% of faces kept": int(np.argmax(found >= 0.99)),
        "95% of faces kept": int(np.argmax(found >= 0.95)),
        "99.9% of background rejected": int(np.searchsorted(false, 0.001, "right")) - 1,
    }
    rows: list[Row] = []
    for name, at in points.items():
        cost = multiplications(false[at], system.card.pca_features, system.card.quadratic_terms)
        rows.append(
            {
                "threshold": name,
                "faces kept": found[at],
                "background rejected": 1 - false[at],
                "multiplications": cost,
                "speed-up": 2 * term_count(MemoScanner.size) / cost,
            }
        )
    output.table("memo-first-layer", "Section 7.2: layer 1 on CMU+MIT", rows)


def time_layers(
    classifiers: Classifiers, system: Model, examples: Sequence[Example], output: OutputFolder
) -> None:
    """The product's scan with both layers, and with the full SVM on every window."""
    layers, served = system.layers, system.card.wide_gate
    full = assemble((layers.linear, 0), identity(MemoScanner.size), classifiers.full)
    paths = [example.path for example in examples[:: 1 + len(examples) // _TIMED_IMAGES]]
    pyramids = [full_pyramid(photo) for _, photo in read_photos(paths, "timing", 1)]
    features = _microseconds(layers, 1e9, pyramids)
    both, alone = (
        _microseconds(layers, served.linear, pyramids),
        _microseconds(full, -np.inf, pyramids),
    )
    facts = {
        "features and layer 1": features,
        "both layers": both,
        "the full SVM": alone,
        "speed-up": alone / both,
    }
    output.facts("memo-timing", "Section 7.2: microseconds of CPU time a window", facts)


def _microseconds(layers: SvmWeights, threshold: float, pyramids: Sequence[Pyramid]) -> float:
    scanner, thresholds = MemoScanner(layers), np.full((4, 2), np.inf)
    thresholds[0, 0] = threshold
    start = thread_time()
    for pyramid in pyramids:
        scanner.scan(pyramid, thresholds)
    seconds = thread_time() - start
    return 1e6 * seconds / int(sum(pyramid.grids().prod(1).sum() for pyramid in pyramids))
