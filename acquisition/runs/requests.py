"""The measurements that a user asks for by hand: one spectrum, a dark or a background."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from acquisition.commands import MeasureOnce, TakeReference
from acquisition.devices import Interlocked
from acquisition.errors import InstrumentError
from acquisition.runs.controls import Interrupted
from acquisition.runs.programme import Programme
from acquisition.runs.references import sound_mean
from acquisition.runs.scanner import ExposureRefused, OpenScan, Scanner

Request = MeasureOnce | TakeReference  # no `type` statement, which isinstance would refuse

LIT_DARK_SNR = 6.0
FEWEST_REFERENCE_FRAMES, MOST_REFERENCE_FRAMES = 5, 1000


class Requests:
    def __init__(
        self, scanner: Scanner, programme: Programme, pause: Callable[[str], None]
    ) -> None:
        """`pause` holds the run, and tells the user what to do."""
        self._scanner, self._programme, self._pause = scanner, programme, pause
        self.told_to_block_beam = False

    def serve(self, request: Request) -> None:
        try:
            if isinstance(request, MeasureOnce):
                self.told_to_block_beam = False
                self._programme.measure_once(request.sample)
            elif request.kind == "dark":
                self._take_dark()
            else:
                self._take_background()
        except (Interrupted, Interlocked, InstrumentError, ExposureRefused) as error:
            self.decline(request, str(error))
            raise

    def decline(self, request: Request, why: str) -> None:
        what = f'"{request.sample}"' if isinstance(request, MeasureOnce) else f"The {request.kind}"
        self._scanner.warn(f"{what} was not measured: {why.rstrip('.')}.")

    def _take_dark(self) -> None:
        rig = self._scanner.rig
        if rig.shutter is not None:
            self._take_reference("dark")
        elif rig.block_detector(True):
            try:
                self._take_reference("dark")
            finally:
                rig.block_detector(False)
        elif not self.told_to_block_beam:
            self.told_to_block_beam = True
            text = "There is no shutter. Block the beam by hand, then ask for the dark again."
            self._scanner.warn(text)
            self._pause(text)
        elif self._take_reference("dark", blocked_by_hand=True):
            self.told_to_block_beam = False
            self._pause("The dark is taken. Unblock the beam, then start.")

    def _take_background(self) -> None:
        if self._scanner.controls.running and self._programme.progress().particle is not None:
            self._scanner.warn(
                "No background was taken, because the plan has the stage on a particle. "
                "Pause, move to an empty spot, and ask again."
            )
            return
        self._scanner.samples.show_blank(True)
        try:
            self._take_reference("background")
        finally:
            self._scanner.samples.show_blank(False)

    def _take_reference(
        self, kind: Literal["dark", "background"], blocked_by_hand: bool = False
    ) -> bool:
        scanner, scan = self._scanner, OpenScan(kind, kind)
        n_frames = math.ceil(scanner.settings.reference_s / scanner.exposure_s)
        scanner.take(scan, min(max(n_frames, FEWEST_REFERENCE_FRAMES), MOST_REFERENCE_FRAMES))
        mean = sound_mean(np.concatenate(scan.counts)) if scan.counts else None
        if scan.recorded is None or mean is None:
            scanner.warn(f"The {kind} is not used: its frames were blank or lost.")
            return False
        if blocked_by_hand:
            from acquisition.runs.lines import measure_lines  # scipy is slow to import

            if measure_lines(mean).snr > LIT_DARK_SNR:
                scanner.warn(
                    "The dark is not used: it shows spectral lines. Block the beam and ask again."
                )
                return False
        scanner.references.add(scan.recorded, mean)
        return True
