"""Asking for past entries. A journal on disk and a feed on the bus answer the same queries."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from acquisition.items import Scan
from acquisition.wire import Codec, Count, Entry, Message


class Query(msgspec.Struct, frozen=True, tag_field="request", tag="fetch", omit_defaults=True):
    """Entries that meet every condition given. Ranges leave out their stop."""

    start: Count = 0
    stop: Count | None = None
    first_frame: Count | None = None  # the block that holds it comes whole
    stop_frame: Count | None = None
    kinds: tuple[str, ...] = ()
    having: tuple[str, ...] = ()  # at least one of these lists in the item is not empty
    light: bool = False  # without the 2-D arrays, which are nearly all of the bytes
    last: bool = False  # only the last entry that matches


class Page(NamedTuple):
    """A few megabytes of an answer."""

    messages: list[Message]
    next: int  # the entry at which to carry on
    more: bool


class History[T](ABC):
    codec: Codec[T]

    @abstractmethod
    def page(self, query: Query) -> Page: ...

    def entries(
        self,
        first_frame: int | None = None,
        stop_frame: int | None = None,
        kinds: Sequence[str] = (),
        *,
        having: Sequence[str] = (),
        light: bool = False,
        start: int = 0,
        stop: int | None = None,
    ) -> Iterator[Entry[T]]:
        """The entries that exist now, in order, a page at a time. See `Query`."""
        query = Query(start, stop, first_frame, stop_frame, tuple(kinds), tuple(having), light)
        while True:
            page = self.page(query)
            for message in page.messages:
                yield self.codec.decode(message, light)
            if not page.more:
                return
            query = msgspec.structs.replace(query, start=page.next)

    def last(self, *kinds: str, stop: int | None = None) -> Entry[T] | None:
        """The newest entry of these kinds, or of any kind, before entry `stop`."""
        messages = self.page(Query(stop=stop, kinds=kinds, last=True)).messages
        return self.codec.decode(messages[0]) if messages else None

    def scan_at(self, frame: int) -> Entry[Scan] | None:
        """The entry that opened the scan which holds this frame."""
        messages = self.page(Query(stop_frame=frame + 1, kinds=("scan",), last=True)).messages
        return self.codec.decode(messages[0]) if messages else None  # type: ignore[return-value]
