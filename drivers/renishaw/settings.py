"""The [instrument.renishaw] table of service.toml."""

from pydantic import Field

from acquisition.section import Section, SettingsPath


class RenishawSettings(Section):
    host: str = Field(default="localhost", pattern=r"^[\w.:-]+$")
    """The computer that runs WiRE."""

    port: int = Field(default=9880, ge=1, le=65535)
    """The port of WiRE's ECM server."""

    template: SettingsPath | None = None
    """A .wxm template of one spectrum, saved from WiRE. It picks the laser and the range."""

    remote_template: str | None = None
    """Instead of `template`: its path on the computer that runs WiRE."""

    data_folder: SettingsPath | None = None
    """Where WiRE saves the .wdf files, as this computer sees it."""

    remote_data_folder: str | None = None
    """The same folder as WiRE sees it, if WiRE runs on another computer."""

    keep_files: bool = True
    """Keep each .wdf after its spectra are read."""

    accumulations: int = Field(default=1, ge=1, le=30_000)
    """Exposures that are summed into one frame."""

    laser_power_percent: float | None = Field(default=None, ge=0, le=100)
    """One of the powers that WiRE offers. Left out, the template's."""

    series: bool = True
    """Take exposures under 0.5 s as a short series in each measurement, to keep up the rate."""
