"""One open page. It is sent an update only after it has asked, so none queues up for a slow one."""

import asyncio
import math
import time
from contextlib import closing, suppress

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from ramanlive.monitor.access import Role
from ramanlive.monitor.message import encode
from ramanlive.monitor.run.watch import FEED_ERRORS, Watch
from ramanlive.monitor.views.overview import PANELS, marks
from ramanlive.monitor.views.plots import Plots, View
from ramanlive.monitor.views.status import status

_UPDATES_PER_S = 33  # so that a missed beat still leaves 30
_STATUS_EVERY_S = 0.25
_RETRY_S = 1.0
_MALFORMED = 1003  # a WebSocket close code


class Updates:
    """Makes each message from what is due and has changed since the page last had it."""

    def __init__(self, watch: Watch, role: Role) -> None:
        self._watch, self._role = watch, role
        self._plots = Plots(watch)
        self._retry_at = -math.inf
        self._made_at: dict[str, float] = {}
        self._sent: dict[str, bytes] = {}

    def close(self) -> None:
        self._plots.close()

    def next(self, view: View) -> bytes | None:
        update: dict[str, object] = {}
        if view.visible:
            update |= self._update_plots(view)
            shown = self._plots.shown
            with self._watch.lock:
                self._add_if_changed(update, "marks", marks(self._watch, shown.start, shown.stop))
                for name, (make, every_s) in PANELS.items():
                    if self._is_due(name, every_s):
                        self._add_if_changed(update, name, make(self._watch, view.stop))
        if self._is_due("status", _STATUS_EVERY_S):
            update["status"] = status(self._watch, self._role)
        return encode(update) if update else None

    def _update_plots(self, view: View) -> dict[str, object]:
        try:
            return self._plots.update(view) if time.monotonic() > self._retry_at else {}
        except FEED_ERRORS:
            # The watch meets the same fault. Waiting on the feed again would hold up its alarm.
            self._retry_at = time.monotonic() + _RETRY_S
            return {}

    def _is_due(self, name: str, every_s: float) -> bool:
        now = time.monotonic()
        is_due = now - self._made_at.get(name, -math.inf) >= every_s
        if is_due:
            self._made_at[name] = now
        return is_due

    def _add_if_changed(self, update: dict[str, object], name: str, content: object) -> None:
        encoded = encode(content)
        if encoded != self._sent.get(name):
            update[name], self._sent[name] = content, encoded


class Page:
    def __init__(self, socket: WebSocket, watch: Watch) -> None:
        self._socket, self._watch = socket, watch
        self._view = View()
        self._asked = asyncio.Event()
        self._gone = False

    async def serve(self) -> None:
        await self._socket.accept()
        self._watch.n_pages += 1
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listen())
                tasks.create_task(self._answer())
        finally:
            self._watch.n_pages -= 1

    async def _listen(self) -> None:
        try:
            while (message := await self._socket.receive())["type"] == "websocket.receive":
                self._view = msgspec.json.decode(message.get("text") or "", type=View)
                self._asked.set()
        except msgspec.DecodeError:
            self._gone = True
            await self._socket.close(_MALFORMED)
        finally:
            self._gone = True
            self._asked.set()

    async def _answer(self) -> None:
        due = time.monotonic()
        updates = Updates(self._watch, self._socket.scope["role"])
        with closing(updates), suppress(WebSocketDisconnect):
            while await self._asked.wait() and not self._gone:
                period_s = 1 / _UPDATES_PER_S if self._view.visible else _STATUS_EVERY_S
                await asyncio.sleep(due - time.monotonic())
                due = max(due + period_s, time.monotonic())
                view = self._view
                message = await run_in_threadpool(updates.next, view)
                if message and not self._gone:
                    if view == self._view:
                        self._asked.clear()
                    await self._socket.send_bytes(message)
