"""Bounds on the memory that requests hold at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """Bytes lent to many holders at once.

    A holder of more than half the capacity is not charged, and takes the one large place
    instead. So every photo within the limits can be served, no single one shuts the others out,
    and the total never passes the capacity plus one large photo.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._charged = 0
        self._large = 0
        self._changed = threading.Condition()

    def resize(self, held: int, wanted: int) -> bool:
        """Swap a holding for another, if there is room. A size of 0 is no holding."""
        with self._changed:
            charged, large = self._charged, self._large
            for size, sign in ((held, -1), (wanted, 1)):
                if 2 * size > self._capacity:
                    large += sign
                else:
                    charged += sign * size
            if charged > self._capacity or large > 1:
                return False
            self._charged, self._large = charged, large
            if wanted < held:
                self._changed.notify_all()
            return True

    @contextmanager
    def hold(self, size: int) -> Iterator[None]:
        """Block this thread until there is room for `size` bytes."""
        with self._changed:
            self._changed.wait_for(lambda: self.resize(0, size))
        try:
            yield
        finally:
            self.resize(size, 0)
