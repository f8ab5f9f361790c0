"""The [monitor] table of service.toml."""

from pydantic import Field

from acquisition.section import Section


class MonitorSettings(Section):
    port: int = Field(8750, ge=0, le=65535)
    """The port of the monitor's page. 0 takes any that is free."""

    lab_network: bool = False
    """Serve other computers too. Every link then holds a token, made anew at each start."""

    host_names: tuple[str, ...] = ()
    """With `lab_network`: names of this computer other than its own and its IP addresses."""

    markers: tuple[str, ...] = Field((), max_length=9)
    """Notes that the keys 1 to 9 mark. Notes typed during the run take the keys left over."""
