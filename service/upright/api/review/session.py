"""One review: finds and judges the photos in the background, and takes the choices."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2

from upright.api.review.bounds import Bounds
from upright.api.review.file import File
from upright.api.review.items import Feed, Item, Trouble
from upright.library import search
from upright.library.decision import RunId
from upright.library.judge import Judge
from upright.library.plan import Planner
from upright.options import FixOptions
from upright.result import Degrees

_MOST_THREADS = 4
"""More would judge faster than anyone can look, and each holds a decoded photo."""


class Session:
    def __init__(
        self,
        paths: Sequence[str],
        judge: Judge,
        extensions: Collection[str] = search.PHOTO_EXTENSIONS,
        *,
        overwrite: bool = False,
    ) -> None:
        self.feed = Feed()
        self._paths, self._extensions, self._limits = paths, extensions, judge.analyzer.limits
        self._bounds = Bounds(paths)
        self.run = RunId.start("review")
        assert isinstance(judge.options, FixOptions)
        self._planner = Planner(judge, judge.options, self.run, overwrite)
        self._items: list[tuple[File, Item]] = []
        """An item's `id` is its place here: the page never names a path."""
        self._listing = threading.Lock()
        self._stopped = False

    @contextmanager
    def judging(self) -> Iterator[None]:
        with ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), _MOST_THREADS)) as pool:
            searcher = threading.Thread(target=self._search, args=(pool,))
            searcher.start()
            try:
                yield
            finally:
                self._stopped = True
                searcher.join()
                pool.shutdown(cancel_futures=True)

    def __contains__(self, id: int) -> bool:
        return 0 <= id < len(self._items) and self._items[id][1].standing != "failed"

    def picture(self, id: int, side: int) -> bytes:
        file, item = self._items[id]
        return file.picture(item, side)

    def choose(self, id: int, turn: Degrees | None) -> Item:
        file, item = self._items[id]
        file.choose(item, turn)
        self.feed.post(*file.items)
        return item

    def _search(self, pool: ThreadPoolExecutor) -> None:
        """Judging starts where the last review ended: after the last photo that is settled."""
        earlier: list[File] = []
        later: list[File] = []
        for entry in search.photos(self._paths, self._extensions):
            if self._stopped:
                return
            self.feed.post(waiting=1)
            file = File(entry, self._bounds, self._planner, self._limits)
            if not self._list(file, file.recall):
                later.append(file)
            if file.was_settled:
                earlier += later
                later = []
        for file in later + earlier:
            pool.submit(self._judge, file)
        self.feed.post(waiting=-1)

    def _judge(self, file: File) -> None:
        self._list(file, file.judge)

    def _list(self, file: File, learn: Callable[[], None]) -> bool:
        """Tell the page of the file, if `learn` gives it items or fails."""
        try:
            learn()
        except Exception as error:  # One bad file never stops the review.
            problem = Trouble.of(file.entry.path, error)
            file.items = [Item(name=file.entry.name, standing="failed", problem=problem)]
        if not file.items:
            return False
        with self._listing:
            for item in file.items:
                item.id = len(self._items)
                self._items.append((file, item))
            self.feed.post(*file.items, waiting=-1)
        return True
