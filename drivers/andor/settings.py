"""The [instrument.andor] and [instrument.shamrock] tables of service.toml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from acquisition.section import Section, SettingsPath

# Above this gain, strong light damages the sensor.
SAFE_EM_GAIN = 300


class AndorSettings(Section):
    library: SettingsPath | None = None
    """atmcd64d.dll or libandor.so.2, if it is not in a usual place."""

    firmware_folder: SettingsPath | None = None
    """Linux only: the SDK's firmware, if it is not in /usr/local/etc/andor."""

    read_mode: Literal["fvb", "single_track"] = "fvb"
    """Bin every row (full vertical binning), or only the rows of one track."""

    track_centre: int | None = Field(default=None, ge=1, le=100_000)
    """The middle row of the single track. Rows count from 1."""

    track_height: int | None = Field(default=None, ge=1, le=100_000)
    """Rows in the single track."""

    accumulations: int = Field(default=1, ge=1, le=30_000)
    """Exposures that the camera sums into one frame."""

    amplifier: Literal["conventional", "em"] = "conventional"
    """The output amplifier."""

    em_gain: int | None = Field(default=None, ge=1, le=10_000)
    """Needs amplifier = "em". Left out, the gain is the lowest that the camera has."""

    allow_advanced_em_gain: bool = False
    """Allow a gain above 300, at which strong light damages the sensor."""

    readout_mhz: float | None = Field(default=None, gt=0)
    """The horizontal readout rate. Left out, the fastest."""

    vertical_speed_index: int | None = Field(default=None, ge=0, le=100)
    """The SDK's index of the vertical shift speed. Left out, the fastest that it recommends."""

    preamp_gain_index: int = Field(default=0, ge=0, le=100)
    """The SDK's index of the pre-amplifier gain: typically x1, x2 and x4."""

    reverse_conventional: bool = False
    """The conventional amplifier reads the long wavelengths first. Check it on a known line."""

    reverse_em: bool = True
    """The same for the EM amplifier, which reads from the other end."""

    temperature_c: int = Field(default=-60, ge=-120, le=30)
    """The cooler's set point."""

    cooler: bool = True
    """Cool the sensor."""

    fan: Literal["full", "low", "off"] = "full"
    """Cooling with the fan off needs water_cooled = true."""

    water_cooled: bool = False
    """Coolant flows through the camera."""

    cool_down_timeout_s: float = Field(default=900, ge=0)
    """The longest wait for the set point. After it, scans go on at the temperature reached."""

    warm_up_timeout_s: float = Field(default=0, ge=0)
    """The longest wait for -20 °C at shutdown. Classic, ICCD and fibre-coupled heads need it."""

    @model_validator(mode="after")
    def _is_safe_and_whole(self) -> Self:
        single_track = self.read_mode == "single_track"
        if any((rows is None) == single_track for rows in (self.track_centre, self.track_height)):
            raise ValueError(
                'read_mode = "single_track", track_centre and track_height go together: '
                "give all three, or none"
            )
        if self.em_gain is not None and self.amplifier != "em":
            raise ValueError('em_gain needs amplifier = "em"')
        if (self.em_gain or 0) > SAFE_EM_GAIN and not self.allow_advanced_em_gain:
            raise ValueError(
                f"em_gain above {SAFE_EM_GAIN} lets strong light damage the sensor: "
                "lower it, or set allow_advanced_em_gain = true"
            )
        if self.cooler and self.fan == "off" and not self.water_cooled:
            raise ValueError(
                'cooling with fan = "off" overheats the camera: '
                "turn the fan on, or set water_cooled = true if coolant flows"
            )
        return self


class ShamrockSettings(Section):
    enabled: bool = True
    """Without a Shamrock the axis is in pixels, until a calibration is given."""

    library: SettingsPath | None = None
    """atspectrograph.dll or libatspectrograph.so.2, if it is not in a usual place."""

    device: int = Field(default=0, ge=0, le=100)
    """Which spectrograph, from 0."""

    grating: int | None = Field(default=None, ge=1, le=100)
    """From 1. Left out, the turret stays where it is."""

    centre_nm: float | None = Field(default=None, gt=0)
    """The wavelength at the middle of the sensor. Left out, it stays where it is."""

    slit: Literal["side", "direct"] = "side"
    """The input that slit_um applies to."""

    slit_um: float | None = Field(default=None, ge=10, le=2500)
    """The width of a motorised slit. Left out, it stays as it is."""
