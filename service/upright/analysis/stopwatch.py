"""Times the steps of an analysis, for the service's metrics and the benchmarks."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, step: str) -> None:
        """Add the time since the last lap to `step`."""
        start, self._last = self._last, perf_counter()
        self.seconds[step] = self.seconds.get(step, 0.0) + self._last - start
