"""Layer 4: a stronger network that judges a face in colour, and places its box and landmarks."""

from dataclasses import replace

import numpy as np

from upright.arrays import Floats, Pixels, Points
from upright.faces.crops import cut_squares
from upright.faces.detections import Detections, boxes_around, centres
from upright.faces.pyramid import FACE_HEIGHT, FACE_WIDTH
from upright.jit import kernel
from upright.model.runtime import Network
from upright.photo.resample import to_rgb

SIDE, FACE = 64, 32
"""Of a crop, and the size of the face in it."""
MIRRORED = [1, 0, 2, 4, 3]
"""The landmarks that change places in a mirror."""
_LIMIT = np.float32(4)
_BATCH = 8
_HOPELESS = -4.0
"""A score that a second look all but never raises to a face's."""


class Refiner:
    """The network gives a score, a shift of the box as the verifier does, and five points.

    Lengths are in face sizes, from the middle of the crop.
    """

    def __init__(self, network: Network) -> None:
        self._network = network

    def refine(self, pixels: Pixels, size: tuple[int, int], found: Detections) -> Detections:
        """`found` anew. `pixels` may be a reduced copy of the picture, whose size is `size`."""
        middles = centres(found.boxes)
        sizes = np.sqrt(found.boxes[:, 2] * found.boxes[:, 3])
        frames = sizes * np.exp(1j * found.rolls)
        crops = cut_squares(to_rgb(pixels), size, middles, frames / FACE, SIDE)
        outputs = self._network.in_batches(crops, _BATCH, standardise).astype(float)
        shifts = outputs[:, 1:].clip(-1, 1).view(complex)
        points = middles[:, None] + frames[:, None] * shifts
        sides = np.exp(outputs[:, 3:5].clip(-1, 1)) * np.outer(sizes, (FACE_WIDTH, FACE_HEIGHT))
        boxes = boxes_around(points[:, 0], sides, found.rolls)
        return Detections(boxes, roll_of(points[:, 2:]), outputs[:, 0], points[:, 2:])

    def refine_twice(self, pixels: Pixels, size: tuple[int, int], found: Detections) -> Detections:
        """The second look is at each possible face, set straight and centred. Both judge it."""
        first = self.refine(pixels, size, found)
        possible = first.scores > _HOPELESS
        if not possible.any():
            return first
        second = self.refine(pixels, size, first[possible])
        second = replace(second, scores=(first.scores[possible] + second.scores) / 2)
        return Detections.joined([second, first[~possible]])


def roll_of(landmarks: Points) -> Floats:
    """From the line of the eyes, steadied by the mouth and, for a profile, the face's axis."""
    across = np.array([-1, 1, 0, -0.4, 0.4])
    down = np.array([-0.2, -0.2, 0, 0.2, 0.2])
    rolls: Floats = np.angle(landmarks @ (across - 1j * down))
    return rolls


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
        scale, tint = np.float32(1 / (middle.std() + 4)), np.float32(4 / (mean + 30))
        for at in range(side * side):
            out[i, 0, at] = min(max((grey[at] - mean) * scale, -_LIMIT), _LIMIT)
            out[i, 1, at] = min(max(out[i, 1, at] * tint, -_LIMIT), _LIMIT)
            out[i, 2, at] = min(max(out[i, 2, at] * tint, -_LIMIT), _LIMIT)
            grey[at] = grey[at] / np.float32(128) - np.float32(1)
    return out.reshape(len(crops), 4, side, side)
