"""Where the two feeds are."""

import random
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from acquisition.bus.protocol import Address
from acquisition.errors import UserError
from ramanlive.settings import BusSettings

# Below the ports that systems hand out by themselves, one of which could be taken from a process
# while it restarts.
_OWN_PORTS = range(20_000, 32_000, 4)


@contextmanager
def reserved_address(bus: BusSettings) -> Iterator[Address]:
    """That of the frames feed, as this machine's own processes reach it.

    Its ports lie open while the children start or restart. So that no other ramanlive picks them
    then, the UDP port of the same number is held as a token.
    """
    for port in [bus.port] if bus.port else random.sample(_OWN_PORTS, 50):
        with socket.socket(type=socket.SOCK_DGRAM) as token:
            try:
                if not bus.port:
                    token.bind(("127.0.0.1", port))
                with ExitStack() as probes:
                    for offset in range(4):
                        probes.enter_context(socket.create_server((bus.host, port + offset)))
            except OSError:
                continue
            yield Address("127.0.0.1" if bus.host == "0.0.0.0" else bus.host, port)
            return
    raise UserError(
        f"The bus cannot listen on {bus.host} at port {port} and the three after it. Choose "
        "another bus.port, and check that bus.host is an address of this machine."
    )
