"""Learns how the photos of a folder tend to lie, from the evidence about all of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

FEWEST_PHOTOS = 20
"""A smaller group says too little, and each of its photos is judged alone."""
_PSEUDOCOUNT = 1.0
"""Photos added to the count of each rotation (Laplace smoothing), so that none is ruled out."""
_MOST_STEPS, _PRECISION = 1000, 1e-8


class PhotoGroup(NamedTuple):
    """Photos that belong together: those of one camera or scanner in one folder."""

    folder: str
    camera: str
    """Its make and model, or "" if the files name none."""
    has_exposure: bool


class PriorSample(NamedTuple):
    group: PhotoGroup
    log_likelihoods: tuple[float, ...]
    """Of the four rotations, for the photo as it lay before any correction."""


class LearnedPrior(NamedTuple):
    group: PhotoGroup
    photos: int
    shares: tuple[float, ...]
    """Of the photos that need 0, 90, 180 and 270 degrees clockwise."""


def learn_priors(samples: Iterable[PriorSample], turns: int = 4) -> dict[PhotoGroup, LearnedPrior]:
    """The prior of each group that is large enough."""
    groups = defaultdict(list)
    for group, log_likelihoods in samples:
        groups[group].append(log_likelihoods)
    return {
        # Sorted, so that not even the rounding of a sum depends on the order of the photos.
        group: LearnedPrior(group, len(rows), estimate_shares(sorted(rows), turns))
        for group, rows in groups.items()
        if len(rows) >= FEWEST_PHOTOS
    }


def estimate_shares(log_likelihoods: ArrayLike, turns: int = 4) -> tuple[float, ...]:
    """The shares of the four rotations among N photos, from their N x 4 log-likelihoods.

    This is expectation maximisation as in Saerens, Latinne and Decaestecker (2002): take each
    photo's posterior under the present shares, and make the mean posterior the new shares.
    With `turns=2`, the sideways rotations get the share 0.
    """
    possible = slice(None, None, 4 // turns)
    rows = np.asarray(log_likelihoods, dtype=np.float64)[:, possible]
    likelihoods = np.exp(rows - rows.max(axis=1, keepdims=True))
    shares = np.full(turns, 1 / turns)
    for _ in range(_MOST_STEPS):
        counts = shares * ((1 / (likelihoods @ shares)) @ likelihoods) + _PSEUDOCOUNT
        shares, earlier = counts / counts.sum(), shares
        if abs(shares - earlier).max() < _PRECISION:
            break
    all_four = np.zeros(4)
    all_four[possible] = shares
    return tuple(all_four.tolist())
