"""From an upload to a picture that is fit to publish."""

from collections.abc import Callable

from upright.options import NormalizeOptions
from upright.photo.decode import Photo
from upright.publish.encode import ENCODERS
from upright.publish.faces import faces_in_copy
from upright.publish.render import render
from upright.result import Normalized, Result

_ANALYSED_SIDE = 512
"""The longer side at which a photo is analysed by default. Only writing is read more finely."""


def normalize(
    photo: Photo, options: NormalizeOptions, analyze: Callable[[Photo], Result]
) -> Normalized:
    page = photo.page(options.page - 1).sharing_one_decode(max(options.max_side, _ANALYSED_SIDE))
    result = analyze(page)
    degrees = options.rotate_clockwise
    if degrees is None:
        degrees = result.rotate_clockwise or 0
    image, encoder = render(page, options.max_side, degrees), ENCODERS[options.format]
    return Normalized(
        data=encoder.encode(image, options.quality),
        media_type=encoder.format.media_type,
        width=image.width,
        height=image.height,
        faces=faces_in_copy(result, degrees, image.size),
        rotate_clockwise=degrees,
        result=result,
    )
