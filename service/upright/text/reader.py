"""Reads patches of a picture, coarse to fine, until it is clear which way its writing runs."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from upright.arrays import Floats
from upright.model.runtime import Network
from upright.text.sheet import FAINT, Sheet, Spot, View, around

_NOTHING, _FOREIGN = 4, 5
"""The network's classes after the four turns: no writing, and a script that it does not know."""
_BATCH = 8
_MOST_BATCHES = 3
"""Of each view."""
_WORTH_MORE = 0.15
"""A view is left once the share of writing in a batch falls below this."""
_FLOOR = 0.01
"""Added to a patch's probabilities, which bounds what one patch can say."""
_TEMPERATURE, _SHARED_ERROR = 1.8, 0.03
"""The patches' sum is divided by the first, plus the second for each patch: they err together."""
_CLEAR = 8.0
"""The lead at which reading stops."""
_LARGEST = 10.0
"""The largest lead that is reported, so that a clear scene can still put it in doubt."""
_WRITTEN_SHARES = 0.2, 0.45
"""Of a picture's strokes. Writing counts for nothing up to the first, and fully from the second."""
_FOREIGN_SHARES = 0.25, 0.4
"""Of the writing. It counts fully up to the first, and as a hint from the second."""
_HINT = 0.9
"""The largest lead of writing that seems foreign: it may set the best guess, and no verdict."""


class Reader:
    """The text stage. Thread-safe."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def read(self, sheet: Sheet) -> Floats:
        """Scores, like log-likelihoods, that `sheet` needs 0, 1, 2 or 3 clockwise quarter turns.

        The best is 0. All are 0 if it has too little writing, or is a pattern.
        """
        tally, views = _Tally(), sheet.views()
        trust = self._survey(sheet, next(views), tally)
        if not trust or sheet.is_pattern():
            return np.zeros(4)
        while not tally.is_clear() and (view := next(views, None)):
            for _, found in self._batches(sheet, view):
                tally.add(found)
                if tally.is_clear():
                    break
        return trust * tally.scores

    def _survey(self, sheet: Sheet, overview: View, tally: "_Tally") -> float:
        """From 0 to 1: how far the picture consists of writing, and not of a scene with a sign."""
        strokes = sheet.strokes * (sheet.strokes >= FAINT)  # Or a bare sheet's grain would count.
        written, trust = np.zeros(strokes.shape, np.float32), 0.0
        for spots, found in self._batches(sheet, overview):
            tally.add(found)
            for spot, nothing in zip(spots, found[:, _NOTHING].tolist(), strict=True):
                cells = written[around(spot, overview.reach)]
                np.maximum(cells, 1 - nothing, out=cells)
            trust = _ramp((written * strokes).sum() / strokes.sum(), *_WRITTEN_SHARES)
            if trust == 1:
                break
        return trust

    def _batches(self, sheet: Sheet, view: View) -> Iterator[tuple[list[Spot], Floats]]:
        """Spots and the network's probabilities there, for as long as they show writing."""
        remaining = sheet.spots(view)
        for _ in range(_MOST_BATCHES):
            if not (spots := list(islice(remaining, _BATCH))):
                return
            found = self._network(view.cut(spots))
            yield spots, found
            if len(spots) - found[:, _NOTHING].sum() < _WORTH_MORE * _BATCH:
                return


class _Tally:
    """What the patches read so far say together."""

    def __init__(self) -> None:
        self.scores: Floats = np.zeros(4)
        self._logs: Floats = np.zeros(4)
        self._writing = self._foreign = 0.0

    def add(self, found: Floats) -> None:
        writing = 1 - found[:, _NOTHING]
        unplaced = found[:, _NOTHING] + found[:, _FOREIGN]
        self._logs += writing @ np.log(found[:, :4] + (unplaced / 4 + _FLOOR)[:, None])
        self._writing += float(writing.sum())
        self._foreign += float(found[:, _FOREIGN].sum())
        known = 1 - _ramp(self._foreign / max(self._writing, _FLOOR), *_FOREIGN_SHARES)
        leads = (self._logs - self._logs.max()) / (_TEMPERATURE + _SHARED_ERROR * self._writing)
        hint = _HINT * leads / max(-leads.min(), _HINT)
        self.scores = np.minimum(known * leads, hint).clip(-_LARGEST)

    def is_clear(self) -> bool:
        return int(np.count_nonzero(self.scores <= -_CLEAR)) == 3


def _ramp(value: float, start: float, end: float) -> float:
    return min(1.0, max(0.0, float(value - start) / (end - start)))
