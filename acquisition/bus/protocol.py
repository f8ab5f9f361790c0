"""Where a feed is, and what is said on its request socket."""

import ipaddress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import msgspec

from acquisition.commands import Command
from acquisition.errors import UserError
from acquisition.journal import Extent

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_REQUEST_BYTES = 64 * 2**10
# Live messages held for a slow subscriber. Beyond this it fetches them, so memory stays bounded.
QUEUE_MESSAGES = 32


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Address:
    """A feed answers requests on `port` and publishes on the port after it."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            parts = urlsplit(text)
            if parts.scheme == "tcp" and parts.hostname and parts.port:
                return cls(parts.hostname, parts.port)
        except ValueError:
            pass
        raise UserError(f"{text!r} is not a bus address. Write it as tcp://HOST:PORT.")

    def __str__(self) -> str:
        return f"tcp://{self.host}:{self.port}"

    @property
    def live(self) -> str:
        return f"tcp://{self.host}:{self.port + 1}"


class StateRequest(msgspec.Struct, tag_field="request", tag="state"):
    pass


class ControlRequest(msgspec.Struct, tag_field="request", tag="control"):
    control: Command


class Reply(msgspec.Struct, omit_defaults=True):
    """The first part of every reply. A state, or the messages of a page, follow it."""

    run: str
    error: str | None = None
    next: int | None = None
    more: bool | None = None


class FeedState[S](msgspec.Struct):
    extent: Extent
    n_malformed: int  # requests that were skipped
    status: S
