"""What the spectrometer drivers share: how a scan proceeds, and the axis that it is given."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Frames, Gap, Metadata, Scan
from acquisition.spectrometer import SpectrometerStatus

# Frames are asked for in batches of about this length. That spreads the cost of asking, and no
# instrument goes on exposing a sample for long after ramanlive has died.
BATCH_S = 0.5
LONGEST_POLL_S = 0.25
SHORTEST_POLL_S = 0.005


def in_shift_if_known(axis: Axis, laser_nm: float | None) -> Axis:
    """The axis in cm-1 if it is in nm and the laser is known. `laser_nm` beats the axis's own."""
    return Axis(axis.values, axis.unit, laser_nm or axis.laser_nm).in_shift_if_known()


class Refused(InstrumentError):
    """The vendor's program is there, and has answered with an error."""


class BatchedSpectrometer(ABC):
    """Makes a stream of frames from a vendor's program that takes short measurements on request.

    A subclass speaks the protocol, and reports each frame through `_deliver` or `_lose`.
    """

    def __init__(
        self, accumulations: int, laser_nm: float | None, timeout_s: float, batches: bool = True
    ) -> None:
        self._accumulations = accumulations
        self._laser_nm = laser_nm
        self._timeout_s = timeout_s
        self._batches = batches
        self._identity = ""
        self._metadata: Metadata = {"accumulations": accumulations}
        self._exposure_s = 0.0
        self._interval_s: float | None = None
        self._axis: Axis | None = None
        self._first_unix_s = 0.0
        self._n_unasked = 0.0  # frames of the scan that are in no measurement yet
        self._n_asked = 0  # frames in the running measurement
        self._n_due = 0  # those of them that have not come
        self._asked_at = self._due_at = 0.0
        self._arrived: list[Scan | Frames | Gap] = []
        self._failure: InstrumentError | None = None
        self._accepted_settings: set[str] = set()

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _prepare(self, exposure_s: float) -> float:
        """Get ready for a scan. Returns the exposure as the instrument will be given it."""

    @abstractmethod
    def _request(self, n_frames: int) -> None:
        """Start a measurement, and do not wait for it."""

    @abstractmethod
    def _collect(self, wait_s: float) -> None:
        """Report the frames that have come. Waits `wait_s` at most."""

    @abstractmethod
    def _cancel(self) -> None:
        """End the measurement, and report the frames that it took."""

    def close(self) -> None:
        with suppress(InstrumentError):
            self.stop()
        self._forget_scan()
        self._disconnect()

    def start(self, exposure_s: float, n_frames: int | None) -> None:
        self.stop()
        if self._failure:
            raise self._failure
        self._exposure_s = self._prepare(exposure_s)
        self._n_unasked = math.inf if n_frames is None else n_frames
        self._axis, self._interval_s = None, self._frame_s
        self._ask()

    def read(self, timeout_s: float) -> list[Scan | Frames | Gap]:
        if self._failure:
            raise self._failure
        deadline = time.monotonic() + timeout_s
        try:
            while self._n_due:
                looked_at = time.monotonic()
                self._collect(max(0.0, deadline - looked_at))
                if not self._n_due:
                    self._interval_s = (time.monotonic() - self._asked_at) / self._n_asked
                    self._ask()
                # Extended scans take a few times their exposure.
                elif looked_at > self._due_at + 3 * self._frame_s + self._timeout_s:
                    raise InstrumentError(
                        f"{self._identity} is {looked_at - self._due_at:.1f} s late with a "
                        "spectrum. If it is that slow by design, raise instrument.timeout_s."
                    )
                if self._arrived or time.monotonic() >= deadline:
                    break
            else:
                time.sleep(timeout_s)
        except InstrumentError as error:
            self._failure = error
            with suppress(InstrumentError):
                self._end_measurement()
        return self._hand_over()

    def stop(self) -> list[Scan | Frames | Gap]:
        if self._failure:
            return []
        try:
            self._end_measurement()
        except InstrumentError as error:
            self._failure = error
        return self._hand_over()

    def status(self) -> SpectrometerStatus:
        return SpectrometerStatus(self._identity, self._interval_s if self._n_due else None)

    @property
    def _frame_s(self) -> float:
        return self._exposure_s * self._accumulations

    @contextmanager
    def _applying(self, setting: str) -> Iterator[None]:
        """A refusal is the user's to put right, unless the same setting has been taken before."""
        try:
            yield
        except Refused as error:
            if setting in self._accepted_settings:
                raise
            raise UserError(f"The instrument refused {setting}. {error}") from error
        self._accepted_settings.add(setting)

    def _poll_delay_s(self, due_at: float) -> float:
        """Short around the time that something is due, and long far from it."""
        early_s = due_at - time.monotonic()
        return min(early_s if early_s > 0 else SHORTEST_POLL_S - early_s / 2, LONGEST_POLL_S)

    def _deliver(self, axis: Axis, counts: Array, unix_s: Array) -> None:
        axis = in_shift_if_known(axis, self._laser_nm)
        if axis != self._axis:  # the first frame, or someone has moved the grating
            self._axis, self._first_unix_s = axis, float(unix_s[0])
            self._arrived.append(
                Scan(
                    axis,
                    started_unix_s=self._first_unix_s,
                    exposure_s=self._exposure_s,
                    metadata=dict(self._metadata),
                )
            )
        self._arrived.append(Frames(counts, unix_s - self._first_unix_s))
        self._passed(len(counts))

    def _lose(self, n_frames: int, reason: str) -> None:
        self._arrived.append(Gap(n_frames, reason))
        self._passed(n_frames)

    def _passed(self, n_frames: int) -> None:
        self._n_due -= n_frames
        self._due_at = max(self._due_at, time.monotonic())

    def _ask(self) -> None:
        batch = math.ceil(BATCH_S / self._frame_s) if self._batches else 1
        if n_frames := int(min(self._n_unasked, batch)):
            self._asked_at = time.monotonic()
            self._request(n_frames)
            self._due_at = time.monotonic() + n_frames * self._frame_s
            self._n_unasked -= n_frames
            self._n_due = self._n_asked = n_frames

    def _end_measurement(self) -> None:
        try:
            if self._n_due:
                self._cancel()
        finally:
            self._n_unasked = self._n_due = 0

    def _hand_over(self) -> list[Scan | Frames | Gap]:
        """Frames that came before a failure go first. The next call raises it."""
        arrived, self._arrived = self._arrived, []
        if self._failure and not arrived:
            raise self._failure
        return arrived

    def _forget_scan(self) -> None:
        self._n_unasked = self._n_due = 0
        self._arrived, self._failure = [], None
