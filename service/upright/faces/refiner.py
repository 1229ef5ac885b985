"""Layer 4: a stronger network that scores a face in colour, and places its box and landmarks."""

from dataclasses import replace

import numpy as np

from upright.arrays import Floats, Pixels, Points
from upright.faces.crops import cut_squares
from upright.faces.detections import Detections, boxes_around, centres
from upright.faces.pyramid import FACE_HEIGHT, FACE_WIDTH
from upright.faces.verifier import CLIP, DEVIATION_OFFSET
from upright.jit import kernel
from upright.model.runtime import Network

CROP_SIDE, CROP_FACE_SIZE = 64, 32
_BATCH = 8
_MIN_SCORE_FOR_SECOND_PASS = -4.0
"""A second pass almost never raises a lower score to that of a face."""
_ROLL_WEIGHTS = np.array([-1, 1, 0, -0.4, 0.4]) - 1j * np.array([-0.2, -0.2, 0, 0.2, 0.2])
"""The line of the eyes counts most. The mouth and, in a profile, the vertical axis steady it."""


def refine(network: Network, rgb: Pixels, size: tuple[int, int], found: Detections) -> Detections:
    """New scores, boxes and landmarks. `rgb` may be a reduced copy of a picture of `size`.

    The network gives a score, the verifier's four box shifts, and five points. Its lengths are in
    face sizes, from the centre of the crop.
    """
    origins, sizes = centres(found.boxes), np.sqrt(found.boxes[:, 2] * found.boxes[:, 3])
    axes = sizes * np.exp(1j * found.rolls)
    crops = cut_squares(rgb, size, origins, axes / CROP_FACE_SIZE, CROP_SIDE)
    outputs = network.in_batches(crops, _BATCH, standardise).astype(float)
    points = origins[:, None] + axes[:, None] * outputs[:, 1:].clip(-1, 1).view(complex)
    sides = np.exp(outputs[:, 3:5].clip(-1, 1)) * np.outer(sizes, (FACE_WIDTH, FACE_HEIGHT))
    boxes = boxes_around(points[:, 0], sides, found.rolls)
    return Detections(boxes, roll_of(points[:, 2:]), outputs[:, 0], points[:, 2:])


def refine_twice(
    network: Network, rgb: Pixels, size: tuple[int, int], found: Detections
) -> Detections:
    """Refines again on crops that the first pass has aligned, and averages the two scores."""
    first = refine(network, rgb, size, found)
    possible = first.scores > _MIN_SCORE_FOR_SECOND_PASS
    if not possible.any():
        return first
    second = refine(network, rgb, size, first[possible])
    second = replace(second, scores=(first.scores[possible] + second.scores) / 2)
    return Detections.joined([second, first[~possible]])


def roll_of(landmarks: Points) -> Floats:
    """The radians by which each head leans clockwise, from its N x 5 landmarks."""
    return np.asarray(np.angle(landmarks @ _ROLL_WEIGHTS))


@kernel
def standardise(crops: Pixels) -> Floats:
    """N x 4 x side x side: grey as in the verifier, two colour differences, and grey as it is."""
    side = crops.shape[1]
    first, last = side * 5 // 16, side * 11 // 16
    out = np.empty((len(crops), 4, side * side), np.float32)
    for i in range(len(crops)):
        rgb, grey = crops[i].reshape(-1), out[i, 3]
        for at in range(side * side):
            red, green = np.float32(rgb[np.uintp(3 * at)]), np.float32(rgb[np.uintp(3 * at + 1)])
            blue = np.float32(rgb[np.uintp(3 * at + 2)])
            grey[at] = (red + green + green + blue) / np.float32(4)
            out[i, 1, at], out[i, 2, at] = red - green, blue - green
        middle = grey.reshape(side, side)[first:last, first:last]
        mean = np.float32(middle.mean())
        scale = np.float32(1 / (middle.std() + DEVIATION_OFFSET))
        tint = np.float32(4 / (mean + 30))  # Colour is taken relative to the face's brightness.
        for at in range(side * side):
            out[i, 0, at] = min(max((grey[at] - mean) * scale, -CLIP), CLIP)
            out[i, 1, at] = min(max(out[i, 1, at] * tint, -CLIP), CLIP)
            out[i, 2, at] = min(max(out[i, 2, at] * tint, -CLIP), CLIP)
            grey[at] = grey[at] / np.float32(128) - np.float32(1)
    return out.reshape(len(crops), 4, side, side)
