"""The state of the run, for the top of the page."""

from pathlib import PurePath

from ramanlive.monitor.access import Role
from ramanlive.monitor.run.alerts import LOW_DISK_BYTES, alerts, is_stalled
from ramanlive.monitor.run.watch import Watch

_ALWAYS_OBEYED = ("marker", "label")


def controls(watch: Watch, role: Role) -> tuple[str, ...]:
    """The names of the commands that this page may send now."""
    pulse = watch.acquisition
    if role != "control" or watch.context.finished or not pulse.status or pulse.extent.ended:
        return ()
    return (*pulse.status.source.controls, *_ALWAYS_OBEYED)


def status(watch: Watch, role: Role) -> dict[str, object]:
    acquisition, processor = watch.acquisition, watch.processor
    heard = acquisition.status
    with watch.lock:
        raised, n_scans = alerts(watch), watch.landmarks.n_measurements
        # A series is tracked from its start, and a map only on request.
        has_tracked = watch.landmarks.scans_by_kind["series"] > 0 or watch.findings.has_tracked
    return {
        "role": role,
        "recording": PurePath(watch.context.recording).name,
        "finished": watch.context.finished,
        "controls": controls(watch, role),
        "alerts": raised,
        "answering": acquisition.answering,
        "stalled": bool(heard and is_stalled(watch, heard)),
        "source": heard and heard.source,
        "error": heard and heard.error,
        "was_stopped": heard and heard.was_stopped,
        "n_frames": max(acquisition.extent.n_frames, processor.extent.n_frames),
        "n_scans": n_scans,
        "has_tracked": has_tracked,
        "frames_per_s": acquisition.frames_per_s,
        "frames_lost": heard and heard.frames_lost,
        "last_frame_age_s": heard and heard.last_frame_age_s,
        "free_disk_bytes": heard and heard.free_disk_bytes,
        "low_disk_bytes": LOW_DISK_BYTES,
        "analyses": processor.status.analyses if processor.status else (),
        "latency_ms": processor.status and processor.status.latency_p50_ms,
    }
