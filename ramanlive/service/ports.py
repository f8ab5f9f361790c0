"""Where the two feeds are."""

import random
import socket
from contextlib import ExitStack

from acquisition.bus.protocol import Address
from acquisition.errors import UserError
from ramanlive.settings import BusSettings

# Below the ports that systems hand out by themselves, one of which could be taken from a process
# while it restarts.
_OWN_PORTS = range(20_000, 32_000, 4)


def choose_address(bus: BusSettings) -> Address:
    """That of the frames feed, as this machine's own processes reach it."""
    for port in [bus.port] if bus.port else random.sample(_OWN_PORTS, 50):
        try:
            with ExitStack() as probes:
                for offset in range(4):
                    probes.enter_context(socket.create_server((bus.host, port + offset)))
        except OSError:
            continue
        return Address("127.0.0.1" if bus.host == "0.0.0.0" else bus.host, port)
    raise UserError(
        f"The bus cannot listen on {bus.host} at port {port} and the three after it. Choose "
        "another bus.port, and check that bus.host is an address of this machine."
    )
