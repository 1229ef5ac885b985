"""Stops the work on a document between two pages, when nobody will take its answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic

from upright.api.admission.transfer import Departure
from upright.api.problems import ClientGone
from upright.errors import Busy
from upright.photo.decode import Photo
from upright.photo.stored import StoredImage

_GRACE_SECONDS = 5.0
"""Lets a short document finish, within the 10 s that Docker allows a container by default."""


@dataclass
class Shutdown:
    deadline: float = math.inf

    def begin(self) -> None:
        self.deadline = min(self.deadline, monotonic() + _GRACE_SECONDS)


def interruptible(photo: Photo, departure: Departure, shutdown: Shutdown) -> Photo:
    """The same photo, whose pages can be read only while the answer is still wanted.

    Analysis, estimates and corrections all read pages this way, so none needs a check of its own.
    """

    def read(page: Callable[[], StoredImage]) -> StoredImage:
        if departure.done():
            raise ClientGone
        if monotonic() > shutdown.deadline:
            raise Busy("The service stopped before it reached the last page. Send the file again.")
        return page()

    pages = [partial(read, page) for page in photo.stored.pages]
    return Photo(replace(photo.stored, pages=pages), photo.file_format, photo.data)
