"""The [acquisition] and [plan] tables of service.toml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from acquisition.section import Section, SettingsPath

MAX_PARTICLES = 100_000
PLAN_FRAMES_PER_SCAN = 1000


class AcquisitionSettings(Section):
    exposure_s: float = Field(0.037, gt=0, le=3600)
    """Exposure of one frame."""
    frames_per_scan: int | None = Field(None, ge=1)
    """Length of a scan. Left out: 1000 in a plan, and otherwise until the scan is stopped."""
    n_frames: int | None = Field(None, ge=1)
    """End the run once this many frames are recorded, of whatever kind."""
    start: Literal["at_once", "on_request"] = "at_once"
    """With "on_request", wait with the shutter closed for `start` or `measure`."""
    reference_s: float = Field(2.0, gt=0)
    """Total exposure of a dark or background reference, taken as 5 to 1000 frames."""
    reconnect_s: float = Field(43_200.0, gt=0)
    """End the run when a lost instrument stays away for this long."""


class GridSettings(Section):
    origin_um: tuple[float, float] = (0.0, 0.0)
    """Stage X and Y of the first point."""
    step_um: float = Field(gt=0)
    """Distance between neighbouring points."""
    columns: int = Field(ge=1)
    """Number of points along X."""
    rows: int = Field(ge=1)
    """Number of points along Y."""

    @model_validator(mode="after")
    def _is_of_a_usable_size(self) -> Self:
        if self.columns * self.rows > MAX_PARTICLES:
            raise ValueError(f"columns times rows must be at most {MAX_PARTICLES}")
        return self


class PlanSettings(Section):
    particles: SettingsPath | None = None
    """A CSV of stage positions with columns x_um and y_um, and optionally z_um and name."""
    grid: GridSettings | None = None
    """Visit a grid instead of a list."""
    peak_up: Literal["xyz", "xy", "z", "off"] = "xyz"
    """The axes along which the Raman signal is maximised before each scan."""
    step_xy_um: float = Field(0.25, ge=0.01)
    """Step of the peak-up in X and Y: about half the width of the laser spot."""
    step_z_um: float = Field(0.6, ge=0.01)
    """Step of the peak-up in Z: about half the depth of focus."""
    search_steps: int = Field(5, ge=1, le=20)
    """How many steps the peak-up may go from where the particle is expected."""
    signal_band_cm1: tuple[float, float] = (200.0, 4000.0)
    """The lines that the peak-up looks at. An axis that gives no Raman shift is used whole."""
    min_snr: float = Field(2.5, ge=0)
    """A particle whose strongest line is below this many times one pixel's noise is dead."""
    max_skips_in_a_row: int = Field(20, ge=1)
    """End the run after this many skips in a row: the laser or the focus is probably lost."""
    feedback: bool = True
    """Let the processor extend a scan while an event is alive, and end a dead or quiet one."""
    quiet_fraction: float = Field(0.4, gt=0, le=1)
    """Leave a particle that shows no event in this fraction of `frames_per_scan`."""
    max_extension: float = Field(5.0, ge=1, le=1000)
    """An extended scan is at most this many times `frames_per_scan`."""

    @property
    def enabled(self) -> bool:
        return self.particles is not None or self.grid is not None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.particles is not None and self.grid is not None:
            raise ValueError("give either particles or grid, not both")
        if self.signal_band_cm1[0] >= self.signal_band_cm1[1]:
            raise ValueError("signal_band_cm1 must be [lowest, highest]")
        return self
