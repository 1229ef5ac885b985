"""Moves faces from the frame of a photo to that of its rotated and resized copy."""

import math

from upright.photo.orientation import Orientation
from upright.result import DEGREES, Box, Face, Landmarks, Point, Result


def faces_in_copy(result: Result, degrees: int, size: tuple[int, int]) -> list[Face] | None:
    """The copy is the analysed picture, rotated clockwise by `degrees` and resized to `size`."""
    if result.faces is None:
        return None
    rotation, original = Orientation.clockwise(degrees), (result.image.width, result.image.height)
    width, height = rotation.size(*original)

    def moved(x: float, y: float) -> tuple[float, float]:
        x, y, _, _ = rotation.box((x, y, 0.0, 0.0), *original)
        return x * size[0] / width, y * size[1] / height

    def moved_box(box: Box) -> Box:
        xs, ys = zip(moved(box.x, box.y), moved(box.x + box.width, box.y + box.height), strict=True)
        left, top = math.floor(min(xs)), math.floor(min(ys))  # Outwards, so that none is empty.
        return Box(x=left, y=top, width=math.ceil(max(xs)) - left, height=math.ceil(max(ys)) - top)

    def moved_point(point: Point) -> Point:
        x, y = moved(point.x, point.y)
        return Point(x=round(x, 1), y=round(y, 1))

    def moved_face(face: Face) -> Face:
        box, points = moved_box(face.box), face.landmarks
        return Face(
            box=box,
            upright_box=box,
            probability=face.probability,
            rotate_clockwise=DEGREES[(face.rotate_clockwise - degrees) // 90 % 4],
            landmarks=points and Landmarks(**{name: moved_point(at) for name, at in points}),
            roll=None if face.roll is None else round(math.remainder(face.roll + degrees, 360), 1),
        )

    return [moved_face(face) for face in result.faces]
