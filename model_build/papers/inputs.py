"""The memo's four sets of input features (section 2.1), ranked, and its SVM."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt
from sklearn.svm import SVC

from model_build.faces.layers import Projection, fit_pca
from model_build.faces.selection import rank_features
from model_build.faces.svm import QuadraticSvm
from model_build.papers.data import LabelledWindows
from upright.arrays import Flags, Floats, Ints
from upright.faces.memo import MASK

COST = 1.0
"""C, which the memo does not give."""

_NEAREST = (np.cumsum(MASK).reshape(MASK.shape) - 1)[
    tuple(distance_transform_edt(~MASK, return_distances=False, return_indices=True))
]
"""For each of the 19 x 19 pixels, the feature of the nearest one inside the mask."""


def with_gradients(grey: Floats) -> Floats:
    """N x 572: the grey values, then the size of the Sobel gradient (inner 17 x 17), 0 to 1."""
    image = np.ascontiguousarray(grey.T)[_NEAREST]
    across, down = image[:, 2:] - image[:, :-2], image[2:] - image[:-2]
    across = across[:-2] + 2 * across[1:-1] + across[2:]
    down = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    sizes = np.sqrt(across**2 + down**2).reshape(-1, len(grey))
    return np.concatenate([grey.T, sizes / np.maximum(sizes.max(0), 1e-6)]).T


def as_window(features: Floats) -> Floats:
    """19 x 19, with NaN outside the mask."""
    return np.where(MASK, features[_NEAREST], np.nan)


def fit_svm(z: Floats, labels: Flags, cost: float = COST) -> QuadraticSvm:
    """The memo's SVM: the kernel (1 + x.y)^2, and 0 <= alpha <= C (eq. 2)."""
    svc = SVC(C=cost, kernel="poly", degree=2, gamma=1, coef0=1).fit(z, labels)
    return QuadraticSvm.from_dual(svc.support_vectors_, svc.dual_coef_[0], svc.intercept_[0])


@dataclass(frozen=True)
class InputSet:
    describe: Callable[[Floats], Floats]
    """From grey values to the features that are projected."""
    projection: Projection
    """Onto pixels or principal components, best first."""
    order: Ints
    """Each one's place before ranking."""

    def best(self, count: int) -> Projection:
        return self.projection.select(np.arange(len(self.order))[:count])

    def __call__(self, grey: Floats, count: int | None = None) -> Floats:
        return self.best(count or len(self.order))(self.describe(grey))


def rank_inputs(
    train: LabelledWindows, *, gradients: bool, pca: bool, cost: float = COST
) -> InputSet:
    """One SVM on all features, then one gradient step on their scaling factors (section 4.1)."""
    describe: Callable[[Floats], Floats] = with_gradients if gradients else np.asarray
    x = describe(train.x)
    projection = fit_pca(x) if pca else identity(x.shape[1])
    order = rank_features(fit_svm(projection(x), train.labels, cost))
    return InputSet(describe, projection.select(order), order)


def identity(size: int) -> Projection:
    return Projection(np.zeros(size, np.float32), np.eye(size, dtype=np.float32))
