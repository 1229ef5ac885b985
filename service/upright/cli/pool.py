"""Maps a function over worker processes, in order, and carries on if one of them dies.

`concurrent.futures` fails every pending call when one worker dies, without saying which were done,
and a rotation must not be applied twice. Here each worker has its own pipe, so only the photo that
it was working on fails.
"""

import gc
import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

JobT = TypeVar("JobT")
AnswerT = TypeVar("AnswerT")

# A forked worker starts with the model loaded, and shares its memory.
_FORK = sys.platform == "linux"
_CONTEXT: Any = multiprocessing.get_context("fork" if _FORK else "spawn")
_IN_HAND = 2  # The job being done and the next, so that a worker never waits for the parent.
_AHEAD = 256  # Answers held back behind a slow one.


class Pool(Generic[JobT, AnswerT]):
    """Workers start when the first job needs one, and stay from one `map` to the next."""

    def __init__(
        self,
        work: Callable[[JobT], AnswerT],
        lost: Callable[[JobT, int], AnswerT],
        size: int,
        before_start: Callable[[], None] = lambda: None,
    ) -> None:
        """With a `size` of 0 the work is done in this process."""
        self._work, self._lost, self._size, self._before_start = work, lost, size, before_start
        self._jobs: Sequence[JobT] = ()
        self._waiting: deque[int] = deque()
        self._workers: dict[Connection, tuple[Any, deque[int]]] = {}
        self._answers: dict[int, AnswerT] = {}
        self.stopping = False
        """Set it to hand out no more jobs. Those in hand are still answered."""

    def map(
        self, jobs: Sequence[JobT], shortcut: Callable[[JobT], AnswerT | None] = lambda _: None
    ) -> Iterator[AnswerT]:
        """`work(job)` for each job, or `lost(job, exit_code)` if it killed its worker.

        `shortcut(job)` is tried first, in this process. None from it sends the job to a worker.
        """
        if not self._size:
            yield from map(self._work, jobs)
            return
        self._jobs, tried, due = jobs, 0, 0
        while True:
            while self._has_room() and tried < min(len(jobs), due + _AHEAD):
                if (answer := shortcut(jobs[tried])) is None:
                    self._waiting.append(tried)
                else:
                    self._answers[tried] = answer
                tried += 1
            if self._hand_out():
                for pipe in wait(list(self._workers), 0 if due in self._answers else None):
                    self._receive(pipe)
            elif due not in self._answers:
                break
            while due in self._answers:
                yield self._answers.pop(due)
                due += 1
        for index in sorted(self._answers):
            yield self._answers.pop(index)

    def close(self) -> None:
        for process, _ in self._workers.values():
            process.terminate()
        for pipe, (process, _) in self._workers.items():
            pipe.close()
            process.join(5)
            process.kill()
        self._workers.clear()

    def _has_room(self) -> bool:
        return not self.stopping and len(self._waiting) <= _IN_HAND * self._size

    def _hand_out(self) -> bool:
        """Keep the workers supplied. False once there is nothing left to wait for."""
        waiting = self._waiting
        if self.stopping:
            waiting.clear()
        for _ in range(min(self._size - len(self._workers), len(waiting))):
            self._start_worker()
        # The last jobs go to whoever is free, not into the queue behind a slow one.
        for depth in range(_IN_HAND if len(waiting) > self._size else 1):
            for pipe, (_, in_hand) in self._workers.items():
                if len(in_hand) == depth and waiting:
                    in_hand.append(waiting.popleft())
                    with suppress(OSError):  # A death is dealt with when its pipe is read.
                        pipe.send(self._jobs[in_hand[-1]])
        return any(in_hand for _, in_hand in self._workers.values())

    def _start_worker(self) -> None:
        self._before_start()
        ours, theirs = _CONTEXT.Pipe()
        inherited = [ours, *self._workers] if _FORK else []
        process = _CONTEXT.Process(target=_serve, args=(self._work, theirs, inherited), daemon=True)
        gc.freeze()  # Or a forked worker's collector would copy the memory that it shares.
        try:
            process.start()
        finally:
            gc.unfreeze()
        theirs.close()
        self._workers[ours] = process, deque()

    def _receive(self, pipe: Any) -> None:
        process, in_hand = self._workers[pipe]
        try:
            answer = pipe.recv()
        except (EOFError, OSError):
            del self._workers[pipe]
            pipe.close()
            process.join()
            if in_hand:
                index = in_hand.popleft()
                self._answers[index] = self._lost(self._jobs[index], process.exitcode)
                self._waiting = deque(sorted([*in_hand, *self._waiting]))
        else:
            self._answers[in_hand.popleft()] = answer


@contextmanager
def workers(
    work: Callable[[JobT], AnswerT],
    lost: Callable[[JobT, int], AnswerT],
    size: int | None,
    before_start: Callable[[], None],
) -> Iterator[Pool[JobT, AnswerT]]:
    """A pool, by default of one worker for each CPU that affinity and any quota allow.

    The first Ctrl-C or SIGTERM finishes the jobs in hand, so that all that is done is told.
    """
    if size is None:
        import cv2

        size = cv2.getNumberOfCPUs()
    pool = Pool(work, lost, size, before_start)

    def stop(*_: Any) -> None:
        if pool.stopping:
            raise KeyboardInterrupt
        pool.stopping = True

    with closing(pool), ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM) if size else ():
            stack.callback(signal.signal, number, signal.signal(number, stop))
        yield pool


def _serve(work: Callable[[Any], Any], pipe: Connection, inherited: list[Connection]) -> None:
    for other in inherited:  # Or the parent's death would go unnoticed.
        other.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinds, removing part-written files.
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(work(pipe.recv()))
