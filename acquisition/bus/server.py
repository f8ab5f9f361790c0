"""The serving end of a feed."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import zmq
from zmq.auth.thread import ThreadAuthenticator

from acquisition.bus.keys import key_pair, require_keys
from acquisition.bus.protocol import (
    MAX_REQUEST_BYTES,
    QUEUE_MESSAGES,
    Address,
    ControlRequest,
    FeedState,
    Reply,
    StateRequest,
)
from acquisition.commands import Command
from acquisition.errors import UserError
from acquisition.history import Query
from acquisition.journal import JournalReader
from acquisition.wire import Message

_LINGER_MS = 500  # lets the last entries out
_POLL_MS = 100
_DOMAIN = "ramanlive"
_request_decoder: msgspec.json.Decoder[StateRequest | Query | ControlRequest] = (
    msgspec.json.Decoder(StateRequest | Query | ControlRequest)
)


def _refuse(command: Command) -> None:
    raise UserError(f"`{command.name}` was not carried out: this feed takes no controls.")


class FeedServer:
    """Publishes a journal's new entries, and answers requests from a thread of its own."""

    def __init__(
        self,
        address: Address,
        keys: Path | None,
        journal: JournalReader[Any],
        status: Callable[[], object],
        control: Callable[[Command], None] = _refuse,
    ) -> None:
        require_keys(address, keys)
        self._journal, self._status, self._control = journal, status, control
        self._n_malformed = 0
        self._key_pair = key_pair(keys, "server") if keys else None
        self._context = zmq.Context()
        self._authenticator = ThreadAuthenticator(self._context) if keys else None
        if self._authenticator and keys:
            self._authenticator.start()
            self._authenticator.configure_curve(_DOMAIN, keys)
        try:
            self._requests = self._bind(zmq.ROUTER, str(address))
            self._live = self._bind(zmq.PUB, address.live)
        except zmq.ZMQError as error:
            self._close_sockets()
            raise UserError(
                f"The bus cannot listen at {address} ({error.strerror}). "
                "Change bus.port or bus.host in the settings."
            ) from error
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def publish(self, message: Message) -> None:
        """Never blocks. Call it from one thread at a time, after the entry is in the journal."""
        self._live.send_multipart(message, copy=False)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._close_sockets()

    def _close_sockets(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
        self._context.destroy(linger=_LINGER_MS)

    def _bind(self, socket_type: int, endpoint: str) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = self._context.socket(socket_type)
        socket.sndhwm = socket.rcvhwm = QUEUE_MESSAGES
        socket.maxmsgsize = MAX_REQUEST_BYTES
        # A domain makes libzmq refuse ZMTP 1.0, as which a web page's HTTP request could pass.
        socket.zap_domain = _DOMAIN.encode()
        if self._key_pair:
            socket.curve_publickey, socket.curve_secretkey = self._key_pair
            socket.curve_server = True
        socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
        return socket

    def _serve(self) -> None:
        while not self._closing.is_set():
            if self._requests.poll(_POLL_MS):
                *envelope, request = self._requests.recv_multipart()
                reply, *parts = self._answer(request)
                self._requests.send_multipart(
                    [*envelope, msgspec.json.encode(reply), *parts], copy=False
                )

    def _answer(self, text: bytes) -> tuple[Reply, *tuple[bytes, ...]]:
        run = self._journal.run_id
        try:
            request = _request_decoder.decode(text)
        except (ValueError, RecursionError) as error:
            self._n_malformed += 1
            return (Reply(run, error=f"Malformed request: {error}"),)
        try:
            if isinstance(request, Query):
                page = self._journal.page(request)
                parts = (part for message in page.messages for part in message)
                return Reply(run, next=page.next, more=page.more), *parts
            if isinstance(request, StateRequest):
                state = FeedState(self._journal.extent(), self._n_malformed, self._status())
                return Reply(run), msgspec.json.encode(state, enc_hook=float)
            self._control(request.control)
        except Exception as error:  # the asker hears of it, and the feed carries on
            return (Reply(run, error=str(error)),)
        return (Reply(run),)
