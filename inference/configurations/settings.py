"""The [configurations] table of service.toml."""

from acquisition.section import Section, SettingsPath


class ConfigurationSettings(Section):
    prototypes: SettingsPath | None = None
    """A file from `ramanlive train configurations`. Each event is labelled with its nearest."""
