"""The monitor's process."""

import threading
from collections.abc import Callable
from typing import Any

from ramanlive.monitor.access import listen


def serve(context: Any, stop: threading.Event, ready: Callable[[], None]) -> None:
    """Serve the page until `stop` is set. `ready` is called once the port is listening."""
    with listen(context.access.host, context.access.port):
        ready()
        stop.wait()
