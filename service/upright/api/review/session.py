"""One review: finds and judges the photos in the background, and takes the choices."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path
from queue import SimpleQueue

import cv2
from pydantic import BaseModel

from upright.api.review.bounds import Bounds
from upright.api.review.file import CHANGED_ELSEWHERE, Priors, ReviewContext, ReviewedFile
from upright.api.review.folders import WatchedFolder
from upright.api.review.items import ChoiceRequest, Feed, Item
from upright.errors import FileRefused
from upright.library import search
from upright.library.decision import RunId
from upright.library.judge import Judge
from upright.library.plan import Planner
from upright.library.prior import FEWEST_PHOTOS, learn_priors
from upright.library.search import PhotoFile
from upright.options import FixOptions

_MOST_THREADS = 4
"""More would judge faster than anyone can look, and each holds a decoded photo."""
_LARGEST_BATCH = 4096
_POLL_SECONDS = 0.5


class ChoiceReply(BaseModel):
    photos: list[Item]
    """The present state of the items that were chosen, unless they are gone."""
    refusals: dict[str, str]
    """By id, why a choice was not saved."""


class Session:
    def __init__(
        self,
        paths: Sequence[str],
        judge: Judge,
        extensions: Collection[str] = search.PHOTO_EXTENSIONS,
        *,
        overwrite: bool = False,
    ) -> None:
        assert isinstance(judge.options, FixOptions)
        self.run, self.feed = RunId.start("review"), Feed()
        self._entries = search.photos(paths, extensions)
        planner = Planner(judge, judge.options, self.run, overwrite)
        self._context = ReviewContext(judge, planner, Bounds(paths), self.feed)
        self._files: dict[str, ReviewedFile] = {}
        """By the number that starts their items' ids: the page never names a path."""
        self._folders: dict[Path, WatchedFolder] = {}
        self._found: SimpleQueue[PhotoFile | None] = SimpleQueue()
        self._stopped = threading.Event()
        self.feed.add_waiting(1)  # Until all is judged, the review must not look finished.

    @contextmanager
    def judging(self) -> Iterator[None]:
        """While this lasts, the photos are found, judged, and watched for changes."""
        threads = [threading.Thread(target=job) for job in (self._find, self._judge, self._watch)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            for thread in threads:
                thread.join()

    def picture(self, id: str, side: int) -> bytes:
        if (file := self._file_of(id)) is None:
            raise FileRefused(CHANGED_ELSEWHERE)
        return file.picture(id, side)

    def choose(self, requests: Sequence[ChoiceRequest]) -> ChoiceReply:
        by_file: dict[ReviewedFile | None, list[ChoiceRequest]] = defaultdict(list)
        for request in requests:
            by_file[self._file_of(request.id)].append(request)
        reply = ChoiceReply(photos=[], refusals={})
        for file, own in by_file.items():
            ids = {request.id for request in own}
            if file is None:
                reply.refusals |= dict.fromkeys(ids, CHANGED_ELSEWHERE)
                continue
            reply.refusals |= file.choose(own)
            reply.photos += [item for item in file.items if item.id in ids]
            self._folders[Path(file.target).parent].note_written(file)
        return reply

    def _file_of(self, id: str) -> ReviewedFile | None:
        return self._files.get(id.partition(".")[0])

    def _find(self) -> None:
        try:
            for entry in self._entries:
                if self._stopped.is_set():
                    break
                self.feed.add_waiting(1)
                self._found.put(entry)
        finally:
            self._found.put(None)

    def _judge(self) -> None:
        with ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), _MOST_THREADS)) as pool:
            found = iter(self._found.get, None)
            for _, entries in groupby(found, lambda entry: os.path.dirname(entry.path)):  # noqa: PTH120
                self._judge_folder(pool, entries)
        self.feed.add_waiting(-1)

    def _judge_folder(self, pool: ThreadPoolExecutor, entries: Iterator[PhotoFile]) -> None:
        """Photos are shown at once, under the prior of those before them, and revised at the end.

        So the first photo does not wait for the folder, and the final verdicts are those of `fix`.
        """
        files: list[ReviewedFile] = []
        priors: Priors = {}

        def judge(file: ReviewedFile) -> None:
            file.judge(priors)
            self.feed.add_waiting(-1)

        while not self._stopped.is_set():
            size = min(max(len(files), FEWEST_PHOTOS), _LARGEST_BATCH)
            if not (batch := [self._add(entry) for entry in islice(entries, size)]):
                break
            self._for_each(pool, judge, batch)
            files += batch
            samples = (file.sample for file in files if file.sample)
            priors = learn_priors(samples, self._context.judge.options.turns)
        self._for_each(pool, lambda file: file.finish(priors), files)

    def _for_each(
        self,
        pool: ThreadPoolExecutor,
        work: Callable[[ReviewedFile], None],
        files: list[ReviewedFile],
    ) -> None:
        """The threads share one iterator, since a future for each file would cost memory."""
        remaining = iter(files)

        def drain(_: int) -> None:
            for file in remaining:
                if not self._stopped.is_set():
                    work(file)

        list(pool.map(drain, range(_MOST_THREADS)))

    def _add(self, entry: PhotoFile) -> ReviewedFile:
        number = len(self._files)
        file = self._files[str(number)] = ReviewedFile(number, entry, self._context)
        if (folder := Path(file.target).parent) not in self._folders:
            self._folders[folder] = WatchedFolder(folder)
        self._folders[folder].add(file)
        return file

    def _watch(self) -> None:
        while not self._stopped.wait(_POLL_SECONDS):
            for folder in list(self._folders.values()):
                for file in folder.changed_files():
                    if not self._stopped.is_set():
                        file.refresh()
