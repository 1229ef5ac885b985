"""Compares and matches boxes. Each argument is N x 4: x, y, width and height."""

import numpy as np

from upright.arrays import Flags, Floats, Ints

FOUND_AT = 0.4
"""The intersection over union at which a face counts as found."""
_BACKGROUND_BELOW, _IGNORED_FROM = 0.25, 0.3


def overlaps(a: Floats, b: Floats) -> Floats:
    """len(a) x len(b): intersection over union."""
    ends = np.minimum(a[:, None, :2] + a[:, None, 2:], b[:, :2] + b[:, 2:])
    shared = (ends - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(2)
    ratios: Floats = shared / (a[:, 2:].prod(1)[:, None] + b[:, 2:].prod(1) - shared + 1e-9)
    return ratios


def best_overlap(a: Floats, b: Floats) -> Floats:
    best: Floats = overlaps(a, b).max(1, initial=0)
    return best


def is_background(boxes: Floats, quarters: Ints, faces: Floats, doubtful: Floats) -> Flags:
    """Which boxes hold no upright face. A face at any other rotation counts as background."""
    off_face = (best_overlap(boxes, faces) < _BACKGROUND_BELOW) | (quarters != 0)
    background: Flags = off_face & (best_overlap(boxes, doubtful) < _BACKGROUND_BELOW)
    return background


def match(found: Floats, truth: Floats) -> Flags:
    """Which of `found`, best first, are true. Each true box is claimed once."""
    table = overlaps(found, truth)
    true = np.zeros(len(found), bool)
    for index in np.flatnonzero(table.max(1, initial=0) >= FOUND_AT):
        claimed = table[index].argmax()
        if table[index, claimed] >= FOUND_AT:
            true[index], table[:, claimed] = True, 0
    return true


def grade(found: Floats, faces: Floats, doubtful: Floats) -> tuple[Flags, Flags]:
    """Which of `found` are true, and which count at all: a false one on a doubtful box does not."""
    true = match(found, faces)
    return true, true | (best_overlap(found, doubtful) < _IGNORED_FROM)
