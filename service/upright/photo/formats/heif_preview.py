"""The small preview in a phone's HEIC, used only if it matches tiles of the picture.

An editor may change the picture and keep the preview, and no header tells of that. A phone
stores the picture as tiles, which can be decoded singly.
"""

from collections.abc import Callable

import cv2
import numpy as np

from upright.arrays import Pixels
from upright.photo.formats.heif_boxes import MetaBox
from upright.photo.resample import to_grey

_MIN_TILES = 12
"""With fewer, decoding them all costs little more."""
_TILES_COMPARED = 3
_MIN_PATCH = 16
"""Pixels of the preview along a tile's side."""
_MIN_CONTRAST = 6
"""The standard deviation of grey levels below which a tile proves nothing."""
_MAX_DIFFERENCE = 0.3
"""Root mean square difference from the preview, as a share of the tile's contrast."""


def find(meta: MetaBox) -> int | None:
    """The item of the smallest preview, if the picture is tiled, uncropped and opaque."""
    previews = [s for kind, s, to in meta.references if kind == b"thmb" and meta.primary in to]
    has_alpha = any(
        b"auxid:1" in (urn := meta.data[box.body : box.end]) or b"alpha" in urn
        for item in meta.associations
        for _, box in meta.properties(item)
        if box.kind == b"auxC"
    )
    if has_alpha or len(_tiles(meta)) < _MIN_TILES or meta.find(meta.primary, b"clap"):
        return None
    return min(previews, key=meta.size, default=None)


def verified(meta: MetaBox, item: int, decode: Callable[[int], Pixels]) -> Pixels | None:
    """The preview as stored, if it agrees with the picture. `decode` gives an item as stored."""
    preview = decode(item)
    grey, tiles = to_grey(preview), _tiles(meta)
    (width, height), (across, down) = meta.size(meta.primary), meta.size(tiles[0])
    scale = grey.shape[1] / width
    if abs(height * scale - grey.shape[0]) > 2 or min(across, down) * scale < _MIN_PATCH:
        return None
    columns = -(-width // across)

    def patch(index: int) -> Pixels:
        """The part of the preview that shows a tile."""
        y, x = index // columns * down, index % columns * across
        left, top, right, bottom = (round(v * scale) for v in (x, y, x + across, y + down))
        return grey[top:bottom, left:right]

    whole = [row * columns + c for row in range(height // down) for c in range(width // across)]
    # The busiest tile of each third, so that the tiles are spread over the picture.
    for part in np.array_split(whole, _TILES_COMPARED):
        index = max(part.tolist(), key=lambda index: float(patch(index).std()))
        if not _agree(patch(index), to_grey(decode(tiles[index]))):
            return None
    return preview if grey.std() >= _MIN_CONTRAST else None


def _agree(claimed: Pixels, tile: Pixels) -> bool:
    """Allowing for other sharpness, and for a phone's preview being a pixel or two out of place."""
    actual = cv2.resize(tile, claimed.shape[::-1], interpolation=cv2.INTER_AREA)
    one, other = (cv2.blur(part.astype(np.float32), (5, 5)) for part in (claimed, actual))
    inner = other[2:-2, 2:-2]
    squares = float(cv2.matchTemplate(one, inner, cv2.TM_SQDIFF).min()) / inner.size
    return squares <= (_MAX_DIFFERENCE * max(float(one.std()), _MIN_CONTRAST)) ** 2


def _tiles(meta: MetaBox) -> list[int]:
    if meta.primary not in meta.items(b"grid"):
        return []
    return next((to for kind, s, to in meta.references if (kind, s) == (b"dimg", meta.primary)), [])
