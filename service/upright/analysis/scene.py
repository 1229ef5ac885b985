"""Evidence from the whole picture, by a network that sees it as a small square."""

from upright.arrays import Floats, Pixels
from upright.model.runtime import Network
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_rgb
from upright.photo.transpose import transpose_array


def view_scene(network: Network, pixels: Pixels, side: int, shown: Orientation) -> Floats:
    """Log-probabilities that `pixels` need 0 to 3 clockwise quarter turns, from one view."""
    view = transpose_array(resize(pixels, side, side), shown)
    return network(to_rgb(view)[None])[0, turns_in_view(shown)]


def turns_in_view(shown: Orientation) -> list[int]:
    """For a picture that needs 0 to 3 quarter turns, those that it needs once `shown`."""
    sign = -1 if shown.mirrored else 1
    return [(sign * turn - shown.quarters) % 4 for turn in range(4)]
