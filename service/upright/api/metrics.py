"""Prometheus metrics. Several workers share theirs through memory-mapped files."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from upright.result import Result

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = self._counter("requests", "Requests answered.", "route", "status")
        self.refusals = self._counter("refusals", "Requests and batch files refused.", "code")
        self._verdicts = self._counter("verdicts", "Photos analysed.", "verdict", "reason")
        self.latency = self._histogram("request_seconds", "Time to a successful answer.", "route")
        self.stages = self._histogram("stage_seconds", "Time spent in each stage.", "stage")
        self.queue_depth = self._gauge("queue_depth", "Photos waiting for a thread or for memory.")
        self.in_flight = self._gauge("requests_in_flight", "Requests admitted and not finished.")
        self.upload_bytes = self._gauge("upload_bytes", "Bytes of uploads and downloads in memory.")

    def record_verdict(self, result: Result, seconds_by_stage: dict[str, float]) -> None:
        self._verdicts.labels(result.verdict, result.reason).inc()
        for stage, seconds in seconds_by_stage.items():
            self.stages.labels(stage).observe(seconds)

    def exposition(self) -> bytes:
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(all_workers)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "upright", registry=self._registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(
            name, meaning, labels, "upright", registry=self._registry, buckets=_SECONDS
        )

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(
            name, meaning, (), "upright", registry=self._registry, multiprocess_mode="livesum"
        )
