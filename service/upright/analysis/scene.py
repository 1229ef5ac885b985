"""Evidence from the whole picture, for photos whose faces do not settle the verdict."""

import cv2

from upright.arrays import Floats, Pixels
from upright.model.card import Look
from upright.model.runtime import open_network
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_rgb
from upright.photo.transpose import turn_array


class Scene:
    def __init__(self, networks: dict[str, bytes]) -> None:
        self._sessions = {name: open_network(onnx) for name, onnx in networks.items()}

    def look(self, pixels: Pixels, look: Look, frame: int) -> Floats:
        """Log-probabilities that `pixels` need 0, 1, 2 or 3 clockwise quarter turns.

        `frame` is the picture's `brightest_side_up`.
        """
        quarters = (frame + look.quarters) % 4
        shown = Orientation(quarters).then(Orientation(mirrored=look.mirrored))
        view = turn_array(resize(pixels, look.side, look.side), shown)
        logs: Floats = self._sessions[look.network].run(None, {"pixels": to_rgb(view)[None]})[0][0]
        sign = -1 if look.mirrored else 1
        return logs[[sign * (turn - quarters) % 4 for turn in range(4)]]


def brightest_side_up(pixels: Pixels) -> int:
    """The clockwise quarter turns that bring the brightest half to the top.

    Looks start from there, so that the networks see the same views however the photo was turned.
    """
    samples = cv2.resize(pixels, (16, 16), interpolation=cv2.INTER_LINEAR)
    (a, b), (c, d) = samples.reshape(2, 8, 2, -1).sum((1, 3)).tolist()
    halves = [a + b, a + c, c + d, b + d]
    return halves.index(max(halves))
