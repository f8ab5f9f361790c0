"""Lets the processor's view of a scan decide how long the scan lasts."""

from acquisition.commands import Feedback
from acquisition.runs.scanner import Scanner
from acquisition.runs.settings import PlanSettings

STALE_S = 3.0  # an older view, or one further behind the camera, decides nothing
DEAD_FRAMES = 30  # long enough to outlast a few blank frames
FEWEST_QUIET_FRAMES = 100  # the tracker is still learning the background until then
FLICKER_FRAMES = 100  # a picocavity that has gone often comes back within this many


class ScanLength:
    """The rule for one scan. Without fresh feedback it ends the scan at its planned length."""

    def __init__(
        self, scanner: Scanner, settings: PlanSettings, n_planned: int, n_done: int = 0
    ) -> None:
        """`n_done` frames were taken of this particle before a pause or a fault."""
        self._scanner, self._settings = scanner, settings
        self._n_left = max(1, n_planned - n_done)
        self._quiet_frames = max(settings.quiet_fraction * n_planned, FEWEST_QUIET_FRAMES)
        self._scan_index = scanner.sink.scan_index + 1
        self._lit_frame = 0
        self._alive_frame: int | None = None
        # A camera cannot lengthen a series that has begun. So it is started on the longest and
        # stopped early, but only if the processor is up: otherwise the length is exact.
        self.most_frames = self._n_left
        latest = scanner.controls.feedback
        if latest is not None and latest.scan >= self._scan_index - 2:
            self.most_frames = max(1, round(settings.max_extension * n_planned) - n_done)

    @property
    def may_extend(self) -> bool:
        return self.most_frames > self._n_left

    def __call__(self, n_taken: int) -> str | None:
        """Why the scan should end now, if it should."""
        view = self._fresh_view(n_taken)
        if view is not None:
            if view.event_alive:
                self._alive_frame = view.n_analysed
            if view.event_alive or (view.signal_snr or 0) >= self._settings.min_snr:
                self._lit_frame = view.n_analysed
            if view.n_analysed - self._lit_frame >= DEAD_FRAMES:
                return "left early: the signal is gone"
        if n_taken < self._n_left:
            if view is not None and view.n_events == 0 and view.n_analysed >= self._quiet_frames:
                return f"left early: no event in {view.n_analysed} frames"
            return None
        if self._alive_frame is None or self._alive_frame + FLICKER_FRAMES <= self._n_left:
            return "complete"
        if view is None:
            return "extended until the processor fell silent"
        if view.n_analysed >= self._alive_frame + FLICKER_FRAMES:
            return "extended until its event had ended"
        return None

    def _fresh_view(self, n_taken: int) -> Feedback | None:
        controls, interval_s = self._scanner.controls, self._scanner.frame_interval_s
        view = controls.feedback
        if view is None or view.scan != self._scan_index or view.signal_snr is None:
            return None
        age_s = self._scanner.rig.clock() - controls.feedback_at_s
        behind_s = (n_taken - view.n_analysed) * interval_s
        return view if max(age_s, behind_s) <= STALE_S + 2 * interval_s else None
