"""The receiving end of a feed."""

import math
import threading
import time
from itertools import batched
from pathlib import Path
from typing import Any, Self

import msgspec
import zmq

from acquisition.bus.keys import require_keys, secure_client
from acquisition.bus.protocol import (
    MAX_MESSAGE_BYTES,
    QUEUE_MESSAGES,
    Address,
    ControlRequest,
    FeedState,
    Reply,
    StateRequest,
)
from acquisition.commands import Command
from acquisition.errors import UserError
from acquisition.history import History, Page, Query
from acquisition.journal import PAGE_BYTES
from acquisition.wire import Codec, Entry, MalformedError, Message, read_header

# PUB/SUB can drop the newest entry, and then no later one shows the gap. So silence is checked.
_SILENCE_S = 0.25
_KEEPALIVE_S = 5  # finds a link that was cut without a word


class NoAnswerError(ConnectionError):
    """The feed's process is down, busy or out of reach, or the keys do not match."""


class Feed[T, S](History[T]):
    """One stream of a running service, with items of type T and a status of type S.

    Any thread may use it. A request raises `NoAnswerError` after `timeout_s`.
    """

    def __init__(
        self,
        address: Address,
        codec: Codec[T],
        status_type: type[S],
        keys: Path | None = None,
        timeout_s: float = 5.0,
    ) -> None:
        require_keys(address, keys)
        self.address, self.codec, self.timeout_s = address, codec, timeout_s
        self.run_id: str | None = None  # known from the first reply
        self._state_type: Any = FeedState[status_type]  # type: ignore[valid-type]
        self._keys = keys
        self._lock = threading.Lock()
        self._requests = self.connect(zmq.REQ, str(address))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._requests.close()

    def state(self) -> FeedState[S]:
        _, (text,) = self._ask(StateRequest())
        state: FeedState[S] = msgspec.json.decode(text, type=self._state_type)
        return state

    def send(self, command: Command) -> None:
        """Returns once the command is accepted. A refusal raises `UserError`."""
        self._ask(ControlRequest(command))

    def page(self, query: Query) -> Page:
        reply, parts = self._ask(query)
        messages = [Message(*three) for three in batched(parts, 3, strict=True)]
        return Page(messages, reply.next or 0, bool(reply.more))

    def follow(self, start: int = 0) -> Subscription[T]:
        """Every entry from number `start` on. `state().extent.n_entries` means from now."""
        return Subscription(self, start)

    def connect(self, socket_type: int, endpoint: str) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(socket_type)
        socket.linger = 0
        socket.rcvhwm = QUEUE_MESSAGES
        socket.maxmsgsize = MAX_MESSAGE_BYTES
        # Not ZeroMQ's heartbeat: a reader with a full queue misses the answer, and libzmq 4.3 then
        # aborts its process (https://github.com/zeromq/libzmq/issues/3937).
        socket.tcp_keepalive = 1
        socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = _KEEPALIVE_S
        try:
            if self._keys:
                secure_client(socket, self._keys)
            socket.connect(endpoint)
        except UserError, zmq.ZMQError:
            socket.close()
            raise
        return socket

    def _ask(self, request: StateRequest | Query | ControlRequest) -> tuple[Reply, list[bytes]]:
        with self._lock:
            try:
                self._requests.send(msgspec.json.encode(request, enc_hook=_plain_number))
                if not self._requests.poll(round(self.timeout_s * 1000)):
                    raise NoAnswerError(f"No answer from {self.address} in {self.timeout_s:g} s.")
                text, *parts = self._requests.recv_multipart()
            except NoAnswerError, KeyboardInterrupt:
                # A new socket forgets the request: a control must not arrive long after its time.
                self._requests.close()
                self._requests = self.connect(zmq.REQ, str(self.address))
                raise
        reply = msgspec.json.decode(text, type=Reply)
        self.run_id = self.run_id or reply.run
        if reply.run != self.run_id:
            raise UserError(f"Another run has started at {self.address}. Connect to it afresh.")
        if reply.error is not None:
            raise UserError(reply.error)
        return reply, parts


def _plain_number(numpy_scalar: Any) -> object:
    return numpy_scalar.item()


class Subscription[T]:
    """Every entry once and in order, however slow or late the reader. For one thread."""

    def __init__(self, feed: Feed[T, Any], start: int) -> None:
        self.next = start
        self.n_malformed = 0
        self._feed = feed
        self._live = feed.connect(zmq.SUB, feed.address.live)
        self._live.subscribe(b"")
        # The first fetch is the handshake: it brings all that was published before we listened.
        self._fetch_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._live.close()

    def receive(self, timeout_s: float) -> list[Entry[T]]:
        """The next few megabytes at most, or nothing after `timeout_s`.

        After `NoAnswerError` it can be called again, and carries on where it was.
        """
        deadline = time.monotonic() + timeout_s
        while True:
            wait_ms = math.ceil(1000 * max(min(deadline, self._fetch_at) - time.monotonic(), 0))
            entries = self._listen() if self._live.poll(wait_ms) else []
            if not entries and time.monotonic() >= self._fetch_at:
                entries = self._fetch()
            if entries or time.monotonic() >= deadline:
                return entries

    def _listen(self) -> list[Entry[T]]:
        entries: list[Entry[T]] = []
        n_bytes = 0
        while n_bytes < PAGE_BYTES and int(self._live.get(zmq.EVENTS)) & zmq.POLLIN:
            parts = self._live.recv_multipart()
            n_bytes += sum(map(len, parts))
            try:
                if len(parts) != len(Message._fields):
                    raise MalformedError(f"{len(parts)} parts")
                message = Message(*parts)
                number = read_header(message).number
                if number == self.next:
                    entries.append(self._feed.codec.decode(message))
                    self.next += 1
                    self._fetch_at = time.monotonic() + _SILENCE_S
                elif number > self.next:
                    self._fetch_at = 0.0
                    break
            except MalformedError:
                self.n_malformed += 1
        return entries

    def _fetch(self) -> list[Entry[T]]:
        page = self._feed.page(Query(start=self.next))
        entries = []
        for message in page.messages:
            try:
                entries.append(self._feed.codec.decode(message))
            except MalformedError:
                self.n_malformed += 1
        self.next = page.next
        self._fetch_at = 0.0 if page.more else time.monotonic() + _SILENCE_S
        return entries
