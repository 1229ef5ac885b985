"""Maps a function over worker processes, in order, and outlives any of them.

`concurrent.futures` fails every pending call when one worker dies, without saying which were done,
and a turn must not be applied twice. Here each worker has its own pipe, so a death costs exactly
the photo in hand.
"""

import gc
import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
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
    """Iterate for `work(job)` of each job, or `lost(job, exit_code)` if it killed its worker."""

    def __init__(
        self,
        work: Callable[[JobT], AnswerT],
        lost: Callable[[JobT, int], AnswerT],
        jobs: Sequence[JobT],
        size: int,
    ) -> None:
        self._work, self._lost, self._jobs, self._size = work, lost, jobs, size
        self._waiting = deque(range(len(jobs)))
        self._workers: dict[Connection, tuple[Any, deque[int]]] = {}
        self._answers: dict[int, AnswerT] = {}
        self.stopping = False
        """Set it to hand out no more jobs. Those in hand are still answered."""

    def __iter__(self) -> Iterator[AnswerT]:
        due = 0
        while self._hand_out(before=due + _AHEAD):
            for pipe in wait(list(self._workers)):
                self._receive(pipe)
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

    def _hand_out(self, before: int) -> bool:
        """Keep the workers supplied. False once there is nothing left to wait for."""
        waiting = self._waiting
        if self.stopping:
            waiting.clear()
        for _ in range(min(self._size - len(self._workers), len(waiting))):
            self._start_worker()
        # The last jobs go to whoever is free, not into the queue behind a slow one.
        for depth in range(_IN_HAND if len(waiting) > self._size else 1):
            for pipe, (_, in_hand) in self._workers.items():
                if len(in_hand) == depth and waiting and waiting[0] < before:
                    in_hand.append(waiting.popleft())
                    with suppress(OSError):  # A death is dealt with when its pipe is read.
                        pipe.send(self._jobs[in_hand[-1]])
        return any(in_hand for _, in_hand in self._workers.values())

    def _start_worker(self) -> None:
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


def _serve(work: Callable[[Any], Any], pipe: Connection, inherited: list[Connection]) -> None:
    for other in inherited:  # Or the parent's death would go unnoticed.
        other.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinds, removing part-written files.
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(work(pipe.recv()))
