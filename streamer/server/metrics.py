"""What /metrics tells. Nothing is labelled by stream, since clients choose the names."""

from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

BUCKETS_S = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.033, 0.067, 0.1, 0.2, 0.5, 1, 5)


class Stages(NamedTuple):
    """How long a frame waited for a worker thread, and what it took there."""

    wait_s: float
    simulate_s: float
    pack_s: float


class Metrics:
    def __init__(self) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        ProcessCollector(registry=registry)
        self.streams = Gauge("gaze_streams", "Streams that have a producer", registry=registry)
        self.watchers = Gauge("gaze_watchers", "Watchers over all streams", registry=registry)
        self.observers = Gauge("gaze_observers", "Observers over all streams", registry=registry)
        self.frames = Counter("gaze_frames", "Frames that were looked at", registry=registry)
        self.dropped = Counter("gaze_dropped_frames", "Frames that a newer one overtook", registry=registry)
        self.fixations = Counter("gaze_fixations", "Fixations told", registry=registry)
        self.missed = Counter("gaze_missed_messages", "Messages kept from clients that fell behind", registry=registry)
        self.errors = Counter("gaze_errors", "Errors and refusals", ["code"], registry=registry)
        self.delay = Histogram(
            "gaze_delay_seconds", "From a frame's arrival to its reply", buckets=BUCKETS_S, registry=registry
        )
        stages = Histogram("gaze_stage_seconds", "A frame's stages", ["stage"], buckets=BUCKETS_S, registry=registry)
        self.parse = stages.labels("parse")
        self._wait = stages.labels("wait")
        self._simulate = stages.labels("simulate")
        self._pack = stages.labels("pack")

    def count_frame(self, stages: Stages) -> None:
        self.frames.inc()
        self._wait.observe(stages.wait_s)
        self._simulate.observe(stages.simulate_s)
        self._pack.observe(stages.pack_s)
