"""The tables of service.toml that decide the results."""

from typing import Self

from pydantic import Field, model_validator

from acquisition.section import Section, SettingsPath
from inference.configurations.settings import ConfigurationSettings
from inference.correlation.settings import CorrelationSettings
from inference.models.settings import BandSettings, DisplayName, ModelSettings
from inference.tracking.settings import TrackingSettings


class StepSettings(Section):
    """A Python function of your own, called on every block of frames."""

    name: DisplayName
    """Shown on the monitor and stored with each result."""
    file: SettingsPath
    """The Python file that holds the function."""
    function: str = "analyse"
    """Takes `(spectra, x)`, and returns one number for each frame, or a dict of such columns."""
    timeout_s: float = Field(default=10.0, gt=0)
    """A call that takes longer switches the step off."""


class AnalysisSettings(Section):
    tracking: TrackingSettings = Field(default_factory=TrackingSettings)
    correlation: CorrelationSettings = Field(default_factory=CorrelationSettings)
    configurations: ConfigurationSettings = Field(default_factory=ConfigurationSettings)
    models: list[ModelSettings] = Field(default_factory=list)
    bands: list[BandSettings] = Field(default_factory=list)
    steps: list[StepSettings] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [named.name for table in (self.models, self.bands, self.steps) for named in table]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two models, bands or steps are named {name!r}: rename one")
        return self
