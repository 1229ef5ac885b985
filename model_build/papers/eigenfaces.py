"""The experiments of Popovici and Thiran, on CBCL: figures 1 and 2, and table 1."""

from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

from model_build.calibration import fit_sigmoid
from model_build.faces.dimensions import by_bic, by_variance, log_evidence, spectrum
from model_build.faces.kernel_svm import fit_kernel, polynomial, radial
from model_build.faces.layers import Projection, fit_pca
from model_build.papers.data import LabelledWindows
from model_build.papers.inputs import COST, as_window
from model_build.papers.output import OutputFolder, Row
from model_build.steps import Arrays, Steps
from upright.arrays import Flags, Floats

FACE_SHARE = 3120 / (3120 + 12500)
"""That of the paper's test set. Accuracy is weighted to it: CBCL's own is 2%."""
_SWEEP = 5, 10, 15, 20, 30, 40, 60, 80, 100, 130, 160, 200, 283
_SWEEP_GAMMA = 0.25
"""For faces scaled to a total variance of 4."""
_PARAMETERS = {"polynomial": (1, 2, 3, 4, 5), "RBF": (0.03, 0.06, 0.125, 0.25, 0.5, 1)}
_FEW = 20


def distance_from_feature_space(x: Floats, eigenfaces: Projection) -> Floats:
    """The squared error of reconstructing each row from the eigenfaces (section 3.1)."""
    centred = x - eigenfaces.mean
    axes = eigenfaces.basis / np.linalg.norm(eigenfaces.basis, axis=0)
    distances: Floats = np.square(centred).sum(1) - np.square(centred @ axes).sum(1)
    return distances


def rates(said_face: Flags, labels: Flags) -> Floats:
    """The true-positive rate, the false-positive rate and the weighted accuracy."""
    true, false = said_face[labels].mean(), said_face[~labels].mean()
    return np.array([true, false, FACE_SHARE * true + (1 - FACE_SHARE) * (1 - false)])


def best_threshold(scores: Floats, labels: Flags) -> float:
    """The lowest score to call a face, for the best weighted accuracy."""
    false, true, thresholds = roc_curve(labels, scores)
    return float(thresholds[np.argmax(FACE_SHARE * true - (1 - FACE_SHARE) * false)])


class EigenfaceStudy:
    def __init__(
        self, train: LabelledWindows, test: LabelledWindows, steps: Steps, output: OutputFolder
    ) -> None:
        self._train, self._test, self._steps, self._output = train, test, steps, output
        self._faces = train.x[train.labels]
        self._pca, self._eigenvalues = fit_pca(self._faces), spectrum(self._faces)
        self._by_variance = by_variance(self._eigenvalues)
        self._by_bic = by_bic(self._eigenvalues, len(self._faces))
        self._counts = _FEW, self._by_variance, self._by_bic

    def run(self) -> None:
        self._show_eigenfaces()
        self._sweep_dimensions()
        self._sweep_kernels()
        self._tabulate()

    def _first(self, count: int) -> Projection:
        return self._pca.select(np.arange(self._pca.basis.shape[1])[:count])

    def _trial(self, kind: str, parameter: float, count: int) -> Arrays:
        fit = partial(self._fit, kind, parameter, count)
        return self._steps.given(kind, parameter, count).run("kernel", fit)

    def _fit(self, kind: str, parameter: float, count: int) -> Arrays:
        train, test, project = self._train, self._test, self._first(count)
        kernel = radial(parameter) if kind == "RBF" else polynomial(int(parameter))
        svm = fit_kernel(project(train.x), train.labels, kernel, COST)
        seen, scores = svm.decide(project(train.x)), svm.decide(project(test.x))
        sigmoid = fit_sigmoid(seen, train.labels)
        return {
            "train": rates(seen > 0, train.labels),
            "test": rates(scores > 0, test.labels),
            "sigmoid": rates(expit(-sigmoid.alpha * scores - sigmoid.beta) >= 0.5, test.labels),
            "area": np.array(roc_auc_score(test.labels, scores)),
        }

    def _show_eigenfaces(self) -> None:
        with self._output.figure("popovici-fig1-eigenfaces", 8, 2, (1.2, 1.2)) as panels:
            for axes, eigenface in zip(panels, self._pca.basis.T, strict=False):
                axes.imshow(as_window(eigenface), cmap="gray")
        shares = np.cumsum(self._eigenvalues) / self._eigenvalues.sum()
        with self._output.figure("popovici-fig1a-dimensions", 2) as (variance, evidence):
            logs = log_evidence(self._eigenvalues, len(self._faces))
            for axes, values, name, chosen in (
                (variance, shares, "cumulative variance", self._by_variance),
                (evidence, logs, "log evidence (BIC)", self._by_bic),
            ):
                axes.plot(1 + np.arange(len(values)), values)
                axes.axvline(chosen, color="0.4", linestyle="--")
                axes.set(xlabel="eigenfaces", ylabel=name)
        facts = {
            "by the 90% rule": self._by_variance,
            "by BIC": self._by_bic,
            f"variance in the first {_FEW}": shares[:_FEW][-1],
        }
        self._output.facts("popovici-dimensions", "Popovici and Thiran: eigenfaces", facts)

    def _sweep_dimensions(self) -> None:
        size = self._pca.basis.shape[1]
        counts = sorted({min(count, size) for count in (*_SWEEP, *self._counts)})
        trials = [self._trial("RBF", _SWEEP_GAMMA, count) for count in counts]
        names = "true-positive rate", "false-positive rate", "accuracy"
        with self._output.figure("popovici-fig1bc-sweep", 3, inches=(3.8, 3)) as panels:
            for index, (axes, name) in enumerate(zip(panels, names, strict=True)):
                for part in ("train", "test"):
                    axes.plot(counts, [trial[part][index] for trial in trials], ".-", label=part)
                axes.axvline(self._by_bic, color="0.4", linestyle="--")
                axes.set(xlabel="eigenfaces", ylabel=name)
        rows = [
            {
                "eigenfaces": count,
                "training accuracy": trial["train"][2],
                **dict(zip(names, trial["test"], strict=True)),
                "area": trial["area"].item(),
            }
            for count, trial in zip(counts, trials, strict=True)
        ]
        self._output.table("popovici-fig1bc-sweep", "Figure 1: an RBF SVM by dimension", rows)

    def _sweep_kernels(self) -> None:
        with self._output.figure("popovici-fig2-kernels", 2) as panels:
            for axes, (kind, parameters) in zip(panels, _PARAMETERS.items(), strict=True):
                for count in self._counts:
                    accuracies = [self._trial(kind, each, count)["test"][2] for each in parameters]
                    axes.plot(list(map(str, parameters)), accuracies, ".-", label=f"{count}")
                axes.set(title=f"{kind}, by the number of eigenfaces", ylabel="accuracy")
                axes.set_xlabel("gamma" if kind == "RBF" else "degree")

    def _tabulate(self) -> None:
        rows: list[Row] = []
        for kind, parameters in _PARAMETERS.items():
            for count in self._counts:
                trials = {each: self._trial(kind, each, count) for each in parameters}
                parameter, best = max(trials.items(), key=lambda item: float(item[1]["test"][2]))
                figures = parameter, best["test"][2], best["sigmoid"][2], best["area"].item()
                rows.append(_row(kind, count, *figures))
        for count in self._counts:
            seen, scores = (
                -distance_from_feature_space(part.x, self._first(count))
                for part in (self._train, self._test)
            )
            said_face = scores >= best_threshold(seen, self._train.labels)
            accuracy = rates(said_face, self._test.labels)[2]
            area = roc_auc_score(self._test.labels, scores)
            rows.append(_row("distance", count, "none", accuracy, "none", area))
        self._output.table("popovici-table1", "Table 1: the best accuracy on the test part", rows)


def _row(*cells: str | float) -> Row:
    names = "classifier", "eigenfaces", "parameter", "accuracy", "with the sigmoid", "area"
    return dict(zip(names, cells, strict=True))
