"""The [instrument.labram] table of service.toml."""

from typing import Literal

from pydantic import Field

from acquisition.section import Section, SettingsPath


class LabramSettings(Section):
    link: Literal["script", "tcp"] = "script"
    """A script that runs inside LabSpec 6, or the TCP link of the Raman-AFM option."""

    bridge_folder: SettingsPath | None = None
    """For the script: a folder on LabSpec's computer in which requests and spectra are swapped."""

    host: str = Field(default="localhost", pattern=r"^[\w.:-]+$")
    """For TCP: the computer that runs LabSpec."""

    port: int = Field(default=1234, ge=1, le=65535)
    """For TCP: its port."""

    accumulations: int = Field(default=1, ge=1, le=30_000)
    """Exposures in one frame."""

    centre_nm: float | None = Field(default=None, gt=0)
    """The wavelength at the middle of the detector. Left out, it stays where it is."""
