"""The [tracking] table."""

from acquisition.section import Section, SettingsPath


class TrackingSettings(Section):
    """Finding picocavity lines. Noise, offset and line width are measured, so none is set here."""

    enabled: bool = True
    """Subtract the background and track lines in each kinetic scan."""

    background: SettingsPath | None = None
    """A model from `ramanlive train background`. Left out, the shipped model for BPT is used."""

    maps: bool = False
    """Track maps too, as if their points were frames of one spot."""
