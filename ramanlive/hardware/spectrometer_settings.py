"""The [instrument] and [simulator] tables of service.toml."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from acquisition.section import Section, SettingsPath
from drivers.andor.settings import AndorSettings, ShamrockSettings
from drivers.folder.settings import FolderSettings
from drivers.labram.settings import LabramSettings
from drivers.renishaw.settings import RenishawSettings
from simulators.faults import Fault

SceneName = Literal["picocavity", "spores", "dna"]


class InstrumentSettings(Section):
    driver: str = "andor"
    """andor, renishaw, labram, folder, or the name of a driver from another package."""

    simulate: bool = False
    """Run the driver against its twin, which looks at the scene under [simulator]."""

    laser_nm: float | None = Field(default=None, ge=150, le=3000)
    """The laser's measured wavelength, which turns an axis in nm into Raman shift."""

    timeout_s: float | None = Field(default=None, gt=0, le=86_400)
    """How late an answer or a frame may be before the instrument counts as lost."""

    andor: AndorSettings = Field(default_factory=AndorSettings)
    shamrock: ShamrockSettings = Field(default_factory=ShamrockSettings)
    renishaw: RenishawSettings = Field(default_factory=RenishawSettings)
    labram: LabramSettings = Field(default_factory=LabramSettings)
    folder: FolderSettings = Field(default_factory=FolderSettings)

    options: dict[str, Any] = Field(default_factory=dict)
    """Handed to a driver from another package."""

    @field_validator("driver")
    @classmethod
    def _own_drivers_in_any_case(cls, name: str) -> str:
        return name.lower() if name.lower() in ("andor", "renishaw", "labram", "folder") else name

    @model_validator(mode="after")
    def _folder_has_no_twin(self) -> Self:
        if self.driver == "folder" and self.simulate:
            raise ValueError('driver = "folder" has no twin: set simulate = false')
        return self


class SimulatorSettings(Section):
    scene: SceneName = "picocavity"
    """The sample that the twin looks at."""

    file: SettingsPath | None = None
    """Instead of a scene: a recording or vendor file whose frames the twin gives out."""

    x_unit: Literal["cm-1", "nm", "pixel"] | None = None
    """The unit of `file`, if it names none."""

    seed: int = Field(default=0, ge=0)
    """The same seed gives the same frames."""

    lively: bool = True
    """Picocavities come every few seconds, as a demo needs. If false, at the measured rate."""

    paced: bool = True
    """If false, the twin gives frames as fast as they are read, and repeats a few thousand."""

    faults: tuple[Fault, ...] = ()
    """Faults that the twin injects."""
