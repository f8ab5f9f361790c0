"""Centres and focuses a particle by climbing its Raman signal along X, Y and Z in turn."""

import math

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.devices import OutOfReach, Position
from acquisition.errors import InstrumentError, UserError
from acquisition.runs.lines import Lines, measure_lines
from acquisition.runs.references import sound_mean
from acquisition.runs.scanner import OpenScan, Scanner
from acquisition.runs.settings import PlanSettings

_NOTHING = Lines(0.0, 0.0, 0.0)
_BLANK_FRAMES_ALLOWED = 10
_RISE = 1.08  # a smaller difference between two points may be the particle's own flicker
_KEPT = 0.7  # of the best signal seen; with less, a burst of light has misled the climb


class NotFound(Exception):
    """There is no usable particle here. The message says why."""


def peak_up_steps_um(settings: PlanSettings, resolution_um: Position) -> dict[int, float]:
    """The step along each axis that is both asked for and fitted."""
    wanted_um = (settings.step_xy_um, settings.step_xy_um, settings.step_z_um)
    return {
        axis: max(wanted_um[axis], resolution_um[axis])
        for axis, name in enumerate("xyz")
        if name in settings.peak_up and resolution_um[axis] > 0
    }


class PeakUp:
    """Takes one frame at each point that it tries, into a scan that is already open."""

    def __init__(
        self,
        scanner: Scanner,
        scan: OpenScan,
        settings: PlanSettings,
        steps_um: dict[int, float],
        reach_um: Position,
    ) -> None:
        self._scanner, self._scan, self._settings = scanner, scan, settings
        self._reach_um = np.array(reach_um) + 1e-6
        self._steps_um = {axis: um for axis, um in steps_um.items() if um <= self._reach_um[axis]}
        self._expected_um = np.array(scan.stage_um)
        self._best_height = 0.0

    def run(self) -> Position:
        """Leaves the stage on the particle, or raises `NotFound`."""
        at_um, lines = self._search()
        for _ in range(2):
            for axis in self._steps_um:
                at_um, lines = self._climb(axis, at_um, lines)
            if lines.height >= _KEPT * self._best_height:
                break
        if lines.snr < self._settings.min_snr:
            raise NotFound(f"the Raman signal faded during the peak-up ({self._weakness(lines)})")
        return self._scanner.rig.move_to(as_position(at_um))

    def _search(self) -> tuple[Array, Lines]:
        """The first point with a signal, trying the nearest first."""
        min_snr, strongest = self._settings.min_snr, _NOTHING
        for offset_um in self._search_offsets_um():
            at_um = self._expected_um + offset_um
            lines = self._look(at_um)
            if lines.snr >= min_snr:
                lines = self._look(at_um)  # a broad cosmic ray does not come twice
                if lines.snr >= min_snr:
                    return at_um, lines
            strongest = max(strongest, lines, key=lambda seen: seen.snr)
        raise NotFound(f"no Raman signal near its position ({self._weakness(strongest)})")

    def _search_offsets_um(self) -> list[Array]:
        """Every second step: a hexagonal pattern in the plane, and up and down from its centre."""
        step_xy_um, step_z_um = self._steps_um.get(0, 0.0), self._steps_um.get(2, 0.0)
        rings = range(-self._settings.search_steps - 1, self._settings.search_steps + 2)
        in_steps = [(2.0 * i + j % 2, math.sqrt(3) * j, 0.0) for i in rings for j in rings]
        in_steps += [(0.0, 0.0, 2 * k) for k in rings]
        in_steps.sort(key=lambda steps: math.hypot(*steps))
        offsets_um = dict.fromkeys(
            (x * step_xy_um, y * step_xy_um, z * step_z_um) for x, y, z in in_steps
        )
        return [
            np.array(offset)
            for offset in offsets_um
            if math.hypot(*offset[:2]) <= self._reach_um[0] and abs(offset[2]) <= self._reach_um[2]
        ]

    def _climb(self, axis: int, start_um: Array, start: Lines) -> tuple[Array, Lines]:
        """Walk uphill until both neighbours are lower, then go to the top of a fitted peak."""
        step_um = np.eye(3)[axis] * self._steps_um[axis]
        seen = {0: start}

        def height(step: int) -> float:
            if step not in seen:
                seen[step] = self._look(start_um + step * step_um)
            return seen[step].height

        top = 0
        while height(uphill := max(top - 1, top + 1, key=height)) > _RISE * height(top):
            top = uphill
            gone_um = abs(start_um + top * step_um - self._expected_um)[axis]
            if gone_um > self._reach_um[axis]:
                raise NotFound(
                    f"the signal still rises {gone_um:.1f} µm away in {'XYZ'[axis]}, "
                    "so it may be a neighbour's"
                )
        heights = [height(top - 1), height(top), height(top + 1)]
        if min(heights) <= 0 or max(heights) < _RISE * min(heights) + 0.2 * start.noise:
            return start_um + top * step_um, seen[top]  # at a limit, or an even film
        before, middle, after = np.log(heights)  # a Gaussian is a parabola in the logarithm
        curvature = min(before - 2 * middle + after, -1e-6)
        at_um = start_um + (top + np.clip((before - after) / (2 * curvature), -1, 1)) * step_um
        return at_um, self._look(at_um)

    def _look(self, at_um: Array) -> Lines:
        rig, scan = self._scanner.rig, self._scan
        try:
            reached_um = rig.move_to(as_position(at_um))
        except OutOfReach:
            return _NOTHING
        for _ in range(_BLANK_FRAMES_ALLOWED):
            self._scanner.controls.give_way()
            scan.counts.clear()
            self._scanner.acquire(scan, 1, at_um=reached_um)
            counts = sound_mean(scan.counts[-1]) if scan.counts else None
            if counts is not None and scan.recorded is not None:
                lines = measure_lines(counts[self._band(scan.recorded.axis)])
                self._best_height = max(self._best_height, lines.height)
                return lines
        with rig.using(rig.spectrometer):
            raise InstrumentError("The detector gives only blank frames, or loses them.")

    def _band(self, axis: Axis) -> Array:
        try:
            shift_cm1 = axis.as_shift().values
        except UserError:
            return np.ones(len(axis), bool)
        low_cm1, high_cm1 = self._settings.signal_band_cm1
        inside: Array = (shift_cm1 >= low_cm1) & (shift_cm1 <= high_cm1)
        if inside.sum() < 20:
            raise UserError(
                f"[plan] signal_band_cm1 covers too little of the axis, which runs from "
                f"{shift_cm1.min():.0f} to {shift_cm1.max():.0f} cm-1. Widen it."
            )
        return inside

    def _weakness(self, lines: Lines) -> str:
        return f"signal-to-noise {lines.snr:.1f}, and [plan] min_snr is {self._settings.min_snr:g}"


def as_position(vector_um: Array) -> Position:
    x, y, z = vector_um.tolist()
    return x, y, z
