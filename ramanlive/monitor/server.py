"""The monitor's web server."""

import asyncio
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn

from acquisition.bus.protocol import MAX_REQUEST_BYTES
from ramanlive.monitor.access import listen
from ramanlive.monitor.app import make_app
from ramanlive.monitor.run.watch import Watch
from ramanlive.service.context import MonitorContext


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stop: threading.Event) -> None:
        super().__init__(config)
        self._stop = stop

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        # Windows' default loop stops listening for good if a client resets while being accepted.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self.serve(sockets))

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stop.is_set()


def serve(context: MonitorContext, stop: threading.Event, ready: Callable[[], None]) -> None:
    """Serve the page until `stop` is set. `ready` is called once the port is listening."""
    watch = Watch(context)
    config = uvicorn.Config(
        make_app(watch),
        lifespan="off",
        ws="websockets-sansio",
        ws_max_size=MAX_REQUEST_BYTES,
        ws_per_message_deflate=False,  # noise does not compress
        proxy_headers=False,
        timeout_graceful_shutdown=1,
        # Below this level uvicorn logs paths, and on the lab network a path holds a token.
        log_config=None,
        log_level="error",
        access_log=False,
    )
    with listen(context.access.host, context.access.port) as listener, watch.running():
        ready()
        # Off the main thread uvicorn leaves signals alone: the supervisor says when to stop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_Server(config, stop).run, [listener]).result()
