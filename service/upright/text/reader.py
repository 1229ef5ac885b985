"""Reads patches of a picture, coarse to fine, until it is clear which way its writing runs."""

from itertools import islice

import numpy as np

from upright.arrays import Floats
from upright.model.runtime import Network
from upright.text.sheet import Decodable, Sheet, around

_NOTHING, _FOREIGN = 4, 5
"""The network's classes after the four turns: no writing, and a script that it does not know."""
_BATCH = 8
_MOST_PATCHES = 24
"""Of each view."""
_CLEAR = 8.0
"""The lead at which reading stops."""
_SHARES = 0.1, 0.25
"""Of a picture's detail. Writing counts for nothing up to the first, and fully from the second."""


class Reader:
    """The text stage. Thread-safe."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def read(self, picture: Decodable) -> Floats:
        """Scores, like log-likelihoods, that `picture` needs 0, 1, 2 or 3 clockwise quarter turns.

        The best is 0. All are 0 if it has too little writing in a known script.
        """
        sheet = Sheet(picture)
        if not sheet.may_hold_writing():
            return np.zeros(4)
        scores: Floats = np.zeros(4)
        written = np.zeros(sheet.busy.shape, np.float32)
        trust = 0.0
        for view in sheet.views():
            spots, rows, own = sheet.spots(view), np.empty((0, 6)), np.zeros(4)
            while len(rows) < _MOST_PATCHES and (batch := list(islice(spots, _BATCH))):
                found = self._network(view.cut(batch))
                rows = np.concatenate([rows, found])
                writing = 1 - found[:, _NOTHING]
                if view.zoom == 1:
                    for spot, value in zip(batch, writing, strict=True):
                        place = written[around(spot, view.reach)]
                        np.maximum(place, value, out=place)
                    trust = float(np.interp(written[sheet.busy].mean(), _SHARES, (0, 1)))
                votes = rows.sum(0)
                own = 2.5 * np.log(votes[:4] + votes[_FOREIGN] + 0.2)
                if trust * _lead(scores + own) >= _CLEAR or writing.mean() < 0.2:
                    break
            scores = scores + own
            if trust == 0 or _lead(scores) >= _CLEAR:
                break
        return trust * (scores - float(scores.max()))


def _lead(scores: Floats) -> float:
    *_, second, first = sorted(scores.tolist())
    return float(first - second)
