"""What each feed says of its process when asked for its state."""

from dataclasses import dataclass

from acquisition.source import SourceStatus
from inference.settings import AnalysisSettings


@dataclass(frozen=True)
class AcquisitionStatus:
    source: SourceStatus
    recording: str  # the folder, on the machine that acquires
    frames_lost: int = 0
    last_frame_age_s: float | None = None
    free_disk_bytes: int | None = None
    error: str | None = None  # why the run stopped early
    was_stopped: bool = False  # a user has ended the run


@dataclass(frozen=True)
class ProcessorStatus:
    recording: str  # the folder, on the machine that analyses
    analyses: tuple[str, ...] = ()  # of "tracking", "correlation", "models", "bands", "steps"
    latency_p50_ms: float | None = None  # frame read to result published, over recent blocks
    latency_p99_ms: float | None = None
    n_malformed: int = 0  # bus messages that were skipped


def analyses_of(settings: AnalysisSettings) -> tuple[str, ...]:
    in_use = {
        "tracking": settings.tracking.enabled,
        "correlation": settings.tracking.enabled and settings.correlation.enabled,
        "models": settings.models,
        "bands": settings.bands,
        "steps": settings.steps,
    }
    return tuple(name for name, used in in_use.items() if used)
