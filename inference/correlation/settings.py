"""The [correlation] table of service.toml."""

from typing import Literal

from pydantic import Field

from acquisition.section import Section, SettingsPath

Method = Literal["combined", "siamese", "positions"]


class CorrelationSettings(Section):
    enabled: bool = True
    """Label each pair of concurrent tracks as correlated, anticorrelated or uncorrelated."""

    method: Method = "combined"
    """`siamese` is the network on each pair alone, and `positions` is plain Pearson correlation.
    `combined` weighs both, and the other lines of the event."""

    model: SettingsPath | None = None
    """A folder from `ramanlive train correlation`, in place of the shipped network."""

    short_pair_confidence: float = Field(default=0.9, ge=0, le=1)
    """A pair that shares fewer than 100 frames is reported only if it is at least this sure."""

    modes: SettingsPath | None = None
    """A table with the columns mode, low_cm1 and high_cm1, onto which the matrix is collapsed."""
