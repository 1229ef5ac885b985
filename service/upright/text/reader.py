"""Classifies patches of a picture, coarse to fine, until it is clear which way its writing runs."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from upright.arrays import Floats
from upright.model.runtime import Network
from upright.result import Reason
from upright.text.strokes import FAINT, Level, Position, StrokeMap, around
from upright.text.two_ways import RivalSearch

_NOTHING, _FOREIGN = 4, 5
"""The network's classes after the four rotations: no writing, and an unknown script."""
_BATCH, _BATCHES_PER_LEVEL = 8, 3
_MIN_WRITTEN = 0.15
"""A pyramid level is left once the share of writing in a batch falls below this."""
_SMOOTHING = 0.01
"""Added to a patch's probabilities, which bounds the weight of one patch."""
_TEMPERATURE, _SHARED_ERROR = 1.7, 0.03
"""The summed votes are divided by the first, plus the second per patch, as errors correlate."""
_CLEAR_MARGIN, _MAX_MARGIN = 8.0, 10.0
"""In log-likelihood. Reading stops at the first. The second lets a clear scene still object."""
_COVERAGE = 0.2, 0.4
"""Shares of the strokes that are writing. It has no weight at the first, and full at the second."""
_FOREIGN_SHARES = 0.3, 0.45
"""Of the writing. It has full weight up to the first, and is only a hint from the second."""
_HINT = 0.9
"""The largest margin of a hint: it may set the best guess, but never a verdict."""
_TIES = {1: (0, -_HINT, -3, -3), 2: (0, -3, -_HINT, -3), 3: (-_HINT, -3, -3, 0)}
"""The scores when other writing needs 1, 2 or 3 quarter turns more than the main writing does.

The best guess is the one that makes vertical writing run upwards.
"""
_MOSTLY = 0.5
_MIN_INK = 0.04
_MIRROR_SUSPECTED, _MIRROR_AS_GOOD = 0.7, 0.93
"""Ratios of the votes for "upright in a mirror" to those for "inverted": coarse, then fine."""


class Reading(NamedTuple):
    scores: Floats
    """Log-likelihoods that the picture needs 0, 1, 2 or 3 clockwise quarter turns.

    The best is 0. All are 0 if it has too little writing, or is a pattern.
    """
    abstains: Reason | None = None
    """Why this page is to be left undecided, whatever the scene networks would make of it.

    Writing that runs two ways is conflicting evidence. An unknown script, mirrored writing and
    music are weak evidence.
    """

    @property
    def margin(self) -> float:
        """The lead of the best rotation over the next."""
        return -float(np.sort(self.scores)[-2])


class Reader:
    """Reads the direction of writing with the text network. Thread-safe."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def examine(self, stroke_map: StrokeMap) -> Reading:
        votes, levels = _Votes(), stroke_map.levels()
        level = next(levels)
        weight = _ramp(self._coverage(stroke_map, level, votes), *_COVERAGE)
        if not weight or stroke_map.is_pattern():
            return Reading(np.zeros(4))
        while not votes.is_clear() and (finer := next(levels, None)):
            level = finer
            for _, found in self._batches(stroke_map, level):
                votes.add(found)
                if votes.is_clear():
                    break
        scores, abstains = self._checked(stroke_map, level, votes)
        return Reading(weight * scores, abstains if weight > _MOSTLY else None)

    def _checked(self, stroke_map: StrokeMap, level_read: Level, votes: "_Votes") -> Reading:
        """The votes' outcome, unless this is a kind of page on which the majority misleads."""
        quarters = int(votes.scores.argmax())
        if votes.known < _MOSTLY:
            return Reading(votes.scores, "weak_evidence")
        if rival := RivalSearch(self._network, stroke_map, quarters).rival(level_read):
            return Reading(np.roll(_TIES[rival], quarters), "conflicting_evidence")
        if quarters == 2 and self._is_upright_in_a_mirror(stroke_map):
            return Reading(np.array([0, -_HINT, 0, -_HINT]), "weak_evidence")
        return Reading(votes.scores)

    def _is_upright_in_a_mirror(self, stroke_map: StrokeMap) -> bool:
        """Whether a page that seems inverted reads as well upright, once it is mirrored.

        Mirrored Korean or Hebrew resembles the same script upside down.
        """
        inverted = mirrored = 0.0
        for level in islice(stroke_map.levels(), 3):
            if not (positions := list(islice(stroke_map.positions(level), 2 * _BATCH))):
                continue
            patches = level.cut(positions if level.zoom > 1 else positions[:_BATCH])
            found = self._network(patches[:, :, ::-1].copy()).sum(0)
            if level.zoom > 1:
                inverted += self._network(patches)[:, 2].sum()
                mirrored += found[0]
            elif found[0] < _MIRROR_SUSPECTED * found[2]:
                return False
        return bool(mirrored > _MIRROR_AS_GOOD * inverted)

    def finds_writing(self, stroke_map: StrokeMap) -> bool:
        """Whether a fair part of the picture is writing, in any script and direction."""
        if stroke_map.ink_share() < _MIN_INK:
            return False
        return self._coverage(stroke_map, next(stroke_map.levels()), _Votes()) >= _COVERAGE[0] / 2

    def _coverage(self, stroke_map: StrokeMap, overview: Level, votes: "_Votes") -> float:
        """The share of the strokes that are writing. It is small in a scene with a sign."""
        strokes = stroke_map.strokes * (stroke_map.strokes >= FAINT)  # Leaves out paper grain.
        written, share = np.zeros(strokes.shape, np.float32), 0.0
        for positions, found in self._batches(stroke_map, overview):
            votes.add(found)
            for position, nothing in zip(positions, found[:, _NOTHING].tolist(), strict=True):
                cells = written[around(position, overview.radius)]
                np.maximum(cells, 1 - nothing, out=cells)
            share = float((written * strokes).sum() / strokes.sum())
            if share >= _COVERAGE[1]:
                break
        return share

    def _batches(self, strokes: StrokeMap, level: Level) -> Iterator[tuple[list[Position], Floats]]:
        """Window positions and the network's probabilities there, while they show writing."""
        remaining = strokes.positions(level)
        for _ in range(_BATCHES_PER_LEVEL):
            if not (positions := list(islice(remaining, _BATCH))):
                return
            found = self._network(level.cut(positions))
            yield positions, found
            if len(positions) - found[:, _NOTHING].sum() < _MIN_WRITTEN * _BATCH:
                return


class _Votes:
    """The patches read so far, combined into four log-likelihoods."""

    def __init__(self) -> None:
        self.scores: Floats = np.zeros(4)
        self.known = 1.0
        """From 0 to 1: how far the script is one that the network knows."""
        self._logs: Floats = np.zeros(4)
        self._writing = self._foreign = 0.0

    def add(self, found: Floats) -> None:
        writing = 1 - found[:, _NOTHING]
        undirected = found[:, _NOTHING] + found[:, _FOREIGN]
        self._logs += writing @ np.log(found[:, :4] + (undirected / 4 + _SMOOTHING)[:, None])
        self._writing += float(writing.sum())
        self._foreign += float(found[:, _FOREIGN].sum())
        self.known = 1 - _ramp(self._foreign / max(self._writing, _SMOOTHING), *_FOREIGN_SHARES)
        margins = (self._logs - self._logs.max()) / (_TEMPERATURE + _SHARED_ERROR * self._writing)
        hint = _HINT * margins / max(-margins.min(), _HINT)
        self.scores = np.minimum(self.known * margins, hint).clip(-_MAX_MARGIN)

    def is_clear(self) -> bool:
        return int(np.count_nonzero(self.scores <= -_CLEAR_MARGIN)) == 3


def _ramp(value: float, start: float, end: float) -> float:
    return min(1.0, max(0.0, float(value - start) / (end - start)))
