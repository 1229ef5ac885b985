"""Splits a page into its prints: each is judged, then cut out straight and upright."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from upright.analysis.answer import build_result, points
from upright.analysis.examiner import Examiner
from upright.analysis.region import Region
from upright.analysis.stopwatch import Stopwatch
from upright.arrays import Floats
from upright.errors import BadModel
from upright.options import SplitOptions
from upright.photo.correct import correct
from upright.photo.cutout import Corners, checked_corners, cut_out
from upright.photo.decode import ANALYSIS_SIDE, Photo, open_photo
from upright.photo.source import Limits
from upright.prints.finder import Layout
from upright.prints.outline import Outline
from upright.result import Cut, Result
from upright.text.blank import is_blank


@dataclass(frozen=True)
class Splitter:
    examiner: Examiner
    model_id: str
    limits: Limits

    def layout(self, page: Region) -> Layout:
        """No page is screened out here, since a missed print would be a lost photo."""
        if self.examiner.print_finder is None:
            raise BadModel(
                "This model has no print finder. Use the shipped model, or add one to yours "
                "with `python -m model_build train --base MODEL --print-steps 12000`."
            )
        return self.examiner.layout(page)

    def cuts(
        self, photo: Photo, number: int, options: SplitOptions, chosen: Sequence[Corners] | None
    ) -> Iterator[Cut]:
        """The cuts of page `number`. Outlines that a person has `chosen` replace the finder's."""
        page = self.examiner.page(photo.sharing_one_decode(), Stopwatch())
        if chosen is None:
            layout = self.layout(page)
            # The test for a blank page expects light paper, so a black bed is inverted for it.
            if layout.is_empty_bed and is_blank(open_photo(~page.pixels(ANALYSIS_SIDE))):
                return
            if not layout.outlines:
                result = self._judge(page, options)
                if result.reason != "blank" or layout.doubtful:
                    yield self._whole(page.photo, result, number, layout.doubtful)
                return
            rectangles, doubtful = [each.corners for each in layout.outlines], layout.doubtful
        else:
            rectangles, doubtful = (
                [_from_top_left(checked_corners(photo, c)) for c in chosen],
                False,
            )
        if len(rectangles) == 1 and np.allclose(rectangles[0], _corners_of(photo), atol=0.5):
            yield self._whole(page.photo, self._judge(page, options), number, doubtful)
            return
        results = [self._judge(page.part(Outline.around(each)), options) for each in rectangles]
        yield from _cut(page.photo, rectangles, results, number, doubtful)

    def _whole(self, page: Photo, result: Result, number: int, doubtful: bool) -> Cut:
        """A file that is kept whole is corrected as by `fix`, and not compressed again."""
        corners, kind = _corners_of(page), page.file_format
        # A PDF's page has no file of its own, and a signed file cannot be rotated and stay signed.
        if page.data is None or kind is None or page.has_credentials:
            return next(_cut(page, [corners], [result], number, doubtful))
        data = correct(page, result.rotate_clockwise, limits=self.limits, chosen=False).data
        return Cut(data, kind.media_type, points(corners), result, number, doubtful)

    def _judge(self, region: Region, options: SplitOptions) -> Result:
        evidence = self.examiner.examine(region, options, None, undivided=True)
        return build_result([evidence], options, self.model_id).model_copy(update={"prints": None})


def _cut(
    page: Photo, rectangles: list[Floats], results: list[Result], number: int, doubtful: bool
) -> Iterator[Cut]:
    """Starting from another corner rotates a print, so that it is resampled only once."""
    upright = [
        np.roll(corners, (result.rotate_clockwise or 0) // 90, axis=0)
        for corners, result in zip(rectangles, results, strict=True)
    ]
    for corners, result, file in zip(rectangles, results, cut_out(page, upright), strict=True):
        yield Cut(file.data, file.format.media_type, points(corners), result, number, doubtful)


def _from_top_left(corners: Floats) -> Floats:
    """The same corners, starting where those of the rectangle that is judged do."""
    distances = np.linalg.norm(corners - Outline.around(corners).corners[0], axis=1)
    return np.roll(corners, -int(distances.argmin()), axis=0)


def _corners_of(page: Photo) -> Floats:
    return Outline(page.width / 2, page.height / 2, page.width, page.height).corners
