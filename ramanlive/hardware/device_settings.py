"""The [stage], [laser], [shutter] and [power_meter] tables of service.toml."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from acquisition.section import Section
from simulators.devices.twin import DeviceFault


def _ascending(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] >= limits[1]:
        raise ValueError("limits must be [lowest, highest]")
    return limits


Limits = Annotated[tuple[float, float], AfterValidator(_ascending)]


class DeviceSettings(Section):
    port: str | None = Field(None, min_length=1)
    """Such as "COM3" or "/dev/ttyUSB0"; for the power meter, its VISA address."""
    simulate: bool | None = None
    """Use a twin. Left out, this follows [instrument], so a rehearsal moves nothing real."""
    timeout_s: float = Field(2.0, gt=0, le=60)
    """The longest wait for one reply."""
    faults: dict[DeviceFault, Annotated[int, Field(ge=2)]] = Field(default_factory=dict)
    """For a twin: a fault on every nth command, such as {garbage = 50}."""


class StageSettings(DeviceSettings):
    baud: int = Field(9600, gt=0)
    """The rate that the Prior ProScan III controller is set to."""
    x_um: Limits | None = None
    """The stage is never sent outside these limits. A plan on a real stage needs them."""
    y_um: Limits | None = None
    """As x_um."""
    z_um: Limits | None = None
    """As x_um, and needed only if the plan moves the focus. Keep the objective clear."""
    xy_resolution_um: float | None = Field(None, ge=0.001, le=100)
    """Sets the controller's unit in X and Y. Its own 1 µm is too coarse for a peak-up."""
    move_timeout_s: float = Field(30.0, gt=0)
    """The longest wait for one move."""
    tolerance_um: float = Field(1.0, gt=0)
    """A move that ends further than this from its target has failed."""


class LaserSettings(DeviceSettings):
    switch_on: bool = False
    """Switch the MatchBox laser on at the start of a run, and off at every exit."""
    power_mw: float | None = Field(None, gt=0)
    """The power to set. Left out, the laser keeps its own setting."""
    max_power_mw: float | None = Field(None, gt=0)
    """The ceiling on both the laser's setting and the power meter's reading."""
    warm_up_s: float = Field(300.0, gt=0)
    """The longest wait for the laser to become steady."""

    @model_validator(mode="after")
    def _stays_under_a_ceiling(self) -> Self:
        if self.max_power_mw is None:
            if self.switch_on or self.power_mw is not None:
                raise ValueError("switch_on and power_mw need a ceiling: add max_power_mw")
        elif self.power_mw is not None and self.power_mw > self.max_power_mw:
            raise ValueError(
                f"power_mw = {self.power_mw:g} is above max_power_mw = {self.max_power_mw:g}"
            )
        return self


class ShutterSettings(DeviceSettings):
    baud: int = Field(9600, gt=0)
    """The rate that the Thorlabs SC10 controller is set to."""


class PowerMeterSettings(DeviceSettings):
    wavelength_nm: float | None = Field(None, gt=0)
    """The wavelength that the Thorlabs PM100 corrects for. Left out: the instrument's laser."""
    sample_factor: float = Field(1.0, gt=0)
    """Power at the sample divided by power at the meter, for a meter behind a pick-off."""
    visa_library: str = "@py"
    """The VISA back end: "@py" is pyvisa-py, and "@ivi" is an installed vendor's library."""
