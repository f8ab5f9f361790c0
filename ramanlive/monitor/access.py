"""Who may see the monitor, and who may use its controls."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass, field
from typing import Literal

from acquisition.errors import UserError
from ramanlive.monitor.settings import MonitorSettings

Role = Literal["view", "control"]
LOOPBACK = "127.0.0.1"


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise UserError(
            f"The monitor cannot use port {port}: it is in use, perhaps by another ramanlive, or "
            "reserved. Choose another with --port, or with `port` under [monitor]."
        ) from error


@dataclass(frozen=True)
class Access:
    """Made once for a run, so that links stay valid when the monitor's process is restarted.

    On the lab network the first part of every path is a token. The page's relative addresses
    then carry it, and no cookie hands it to other servers on the same computer.
    """

    host: str  # the interface to listen on
    port: int
    names: tuple[str, ...]  # accepted in the Host header; links use the first
    tokens: dict[Role, str] = field(default_factory=dict, repr=False)

    @classmethod
    def create(cls, settings: MonitorSettings) -> Access:
        """Raises `UserError` if the port is busy."""
        host = "0.0.0.0" if settings.lab_network else LOOPBACK
        with listen(host, settings.port) as probe:
            port = probe.getsockname()[1]
        if not settings.lab_network:
            return cls(host, port, (LOOPBACK, "localhost"))
        own = socket.gethostname()
        names = (*settings.host_names, own, f"{own}.local", socket.getfqdn(), "localhost")
        tokens: dict[Role, str] = {
            "view": secrets.token_urlsafe(16),
            "control": secrets.token_urlsafe(16),
        }
        return cls(host, port, tuple(name.lower() for name in names), tokens)

    @property
    def control_url(self) -> str:
        """May hold a token: print it, but never log or store it."""
        return self._url("control")

    @property
    def view_url(self) -> str | None:
        """The link without controls. There is one only on the lab network."""
        return self._url("view") if self.tokens else None

    def _url(self, role: Role) -> str:
        prefix = f"{self.tokens[role]}/" if self.tokens else ""
        return f"http://{self.names[0]}:{self.port}/{prefix}"

    def role_of(self, token: str) -> Role | None:
        for role, expected in self.tokens.items():
            if secrets.compare_digest(token.encode(errors="replace"), expected.encode()):
                return role
        return None

    def knows_host(self, name: str) -> bool:
        """A foreign name is refused: a web page can point its own name at this computer."""
        if name in self.names:
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return bool(self.tokens)
