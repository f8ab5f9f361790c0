"""The [sites] table of service.toml."""

from pydantic import Field

from acquisition.section import Section, SettingsPath


class SiteSettings(Section):
    enabled: bool = False
    """Show on the monitor which binding site fits the pair correlations so far."""
    table: SettingsPath | None = None
    """From `ramanlive sites scan` or `sites import`. Left out, the shipped one for BPT."""
    threshold: float = Field(default=0.02, ge=0, lt=1)
    """A calculated line can be seen if it reaches this fraction of the site's strongest."""
    scale: float = Field(default=1.0, gt=0.5, lt=1.5)
    """Multiplies the calculated frequencies."""
    tolerance_cm1: float = Field(default=10.0, ge=0)
    """How far a measured line may lie outside the range that its mode sweeps."""
    assignments: SettingsPath | None = None
    """Ranges to use in place of the calculated ones: columns mode (a number), low_cm1, high_cm1."""
    all_sites: bool = False
    """Rank the energetically unfavourable sites too."""
