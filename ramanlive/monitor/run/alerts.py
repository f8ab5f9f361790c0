"""What is wrong with the run, in words that can be read from across the room."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from acquisition.wording import counted
from ramanlive.monitor.run.pulse import Pulse
from ramanlive.monitor.run.watch import Watch
from ramanlive.service.status import AcquisitionStatus

_START_UP_S = 60.0
_STALL_MARGIN_S = 3.0
_STALL_INTERVALS = 3
_ANALYSIS_STUCK_S = 10.0
_ANALYSIS_BEHIND_S = 5.0
_HOLD_S = 5.0  # so that one frame's alert stays long enough to be read
LOW_DISK_BYTES = 2e9


@dataclass(frozen=True)
class Alert:
    level: Literal["notice", "warning", "alarm"]
    title: str
    text: str
    # Of something that is over. It stays until it is dismissed, and a later one brings it back.
    occurrence: float | None = None


def alerts(watch: Watch) -> list[Alert]:
    """Alarms first. Call it with the watch's lock held."""
    found = list(_of_processes(watch))
    if not watch.context.finished:
        if watch.acquisition.status and watch.acquisition.answering:
            found += _of_acquisition(watch, watch.acquisition.status)
        found += _of_history(watch)
    return sorted(found, key=lambda alert: alert.level != "alarm")


def is_stalled(watch: Watch, status: AcquisitionStatus) -> bool:
    """A source that promises no pace, such as a watched folder, cannot stall."""
    interval_s = status.source.frame_interval_s or status.source.exposure_s
    if status.source.state != "acquiring" or interval_s is None:
        return False
    silent_s = watch.acquisition.heard_at - watch.acquiring_since
    if status.last_frame_age_s is not None:
        silent_s = min(silent_s, status.last_frame_age_s)
    return silent_s > _STALL_INTERVALS * interval_s + _STALL_MARGIN_S


def analysis_is_stuck(watch: Watch) -> bool:
    stuck_s = watch.processor.heard_at - watch.analysis_kept_up_at
    return not watch.context.finished and stuck_s > _ANALYSIS_STUCK_S


def _of_processes(watch: Watch) -> Iterator[Alert]:
    processes: list[tuple[Pulse[Any], str, str]] = [
        (watch.acquisition, "Acquisition", "No frames are being recorded."),
        (watch.processor, "Analysis", "Frames are still recorded, and will be analysed later."),
    ]
    for pulse, name, consequence in processes:
        silent_s = time.monotonic() - pulse.heard_at
        if pulse.fault is None:
            continue
        if watch.context.finished:
            yield Alert("warning", "Part of the recording cannot be read", pulse.fault)
        elif silent_s < _START_UP_S and not (pulse.status or watch.acquisition.extent.n_frames):
            yield Alert("warning", f"{name} has not answered yet", "It may still be starting.")
        else:
            yield Alert("alarm", f"{name} is down", f"Silent for {silent_s:.0f} s. {consequence}")


def _of_acquisition(watch: Watch, status: AcquisitionStatus) -> Iterator[Alert]:
    if status.error:
        yield Alert("alarm", "The run has stopped", status.error)
    if status.source.state == "reconnecting":
        yield Alert("alarm", "Instrument lost", f"Reconnecting. {status.source.detail}")
    if is_stalled(watch, status):
        yield Alert("alarm", "No frames are arriving", "The instrument has stalled.")
    if status.free_disk_bytes is not None and status.free_disk_bytes < LOW_DISK_BYTES:
        free_gb = status.free_disk_bytes / 1e9
        yield Alert("warning", "The disk is nearly full", f"{free_gb:.1f} GB is left.")
    if not watch.processor.answering:
        return
    n_waiting = watch.acquisition.extent.n_frames - watch.processor.extent.n_frames
    frames_per_s = watch.acquisition.frames_per_s
    waiting = f"It has yet to take {counted(n_waiting, 'recorded frame')}."
    if analysis_is_stuck(watch):
        yield Alert("alarm", "Analysis is stuck", waiting)
    elif frames_per_s and n_waiting > max(_ANALYSIS_BEHIND_S * frames_per_s, 2):
        yield Alert("warning", "Analysis is behind", waiting)


def _of_history(watch: Watch) -> Iterator[Alert]:
    latest, findings = watch.landmarks.latest, watch.findings
    if gap := latest.get("gap"):
        yield Alert("alarm", "Gap in the run", f"At frame {gap.frame}: {gap.text}", gap.unix_s)
    if warning := latest.get("warning"):
        yield Alert("warning", "Warning", warning.text, warning.unix_s)
    if notice := latest.get("notice"):
        yield Alert("notice", "Analysis", notice.text, notice.unix_s)
    recently = time.time() - _HOLD_S - _frame_interval_s(watch)
    if findings.saturated_unix_s > recently:
        yield Alert("warning", "Detector saturated", "Shorten the exposure or lower the power.")
    for band, unix_s in findings.band_alert_unix_s.items():
        if unix_s > recently:
            yield Alert("warning", band, "The band is beyond its threshold.")


def _frame_interval_s(watch: Watch) -> float:
    status = watch.acquisition.status
    return (status and status.source.frame_interval_s) or 0.0
