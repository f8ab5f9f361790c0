"""The [[models]] and [[bands]] tables of service.toml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from acquisition.section import Section, SettingsPath

DisplayName = Annotated[str, Field(min_length=1, max_length=100)]


class ModelSettings(Section):
    """A classifier or regressor that sees every frame."""

    name: DisplayName
    """Shown on the monitor and stored with each result."""
    path: SettingsPath
    """A file written by `ramanlive train classifier` or `ramanlive train regressor`."""
    learn: bool = True
    """Refit the read-out when a frame is labelled. The file itself is never changed."""


class BandSettings(Section):
    """One band, measured in every frame above the straight line between its flanks."""

    name: DisplayName
    """Shown on the monitor and stored with each result."""
    centre_cm1: float
    """The middle of the band."""
    width_cm1: float = Field(default=30.0, gt=0)
    """The whole width of the band, from foot to foot."""
    measure: Literal["height", "area"] = "height"
    """Height is in counts, and area in counts times cm-1."""
    alert_above: float | None = None
    """Raise an alert while the value is above this."""
    alert_below: float | None = None
    """Raise an alert while the value is below this."""

    @model_validator(mode="after")
    def _leaves_a_quiet_range(self) -> Self:
        above, below = self.alert_above, self.alert_below
        if above is not None and below is not None and below >= above:
            raise ValueError("alert_below must be less than alert_above, or every frame alerts")
        return self
