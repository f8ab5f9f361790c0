"""Entries as bytes: a JSON header and raw arrays. The bus and the recording share this form."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from acquisition.arrays import Array
from acquisition.items import Frames, Gap, Item, Label, Note, RunEnd, Scan, ScanEnd

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
type _Dtype = str | tuple[tuple[str, str], ...]

_ALIGNMENT_BYTES = 8


class MalformedError(ValueError):
    """Bytes that are not a sound message."""


@dataclass(frozen=True)
class Entry[T]:
    """An item and its place in a stream."""

    number: int  # counts entries from 0, with no holes
    scan: int  # the scan that it belongs to; -1 before the first
    frame: int  # frames before it, which for a block is the number of its first frame
    unix_s: float  # when it was handed to the journal
    item: T
    source: int | None = None  # in the results: the last entry of the frames that went into it


class Message(NamedTuple):
    header: bytes
    arrays: bytes
    bulk: bytes  # the two-dimensional arrays, apart so that a light request can leave them out


class Header(msgspec.Struct, omit_defaults=True):
    kind: str
    number: Count
    scan: int
    frame: Count
    unix_s: float
    item: msgspec.Raw
    source: Count | None = None


class _ArrayPlace(msgspec.Struct):
    dtype: _Dtype
    shape: tuple[Count, ...]
    offset: Count


_header_decoder = msgspec.json.Decoder(Header)


def read_header(message: Message) -> Header:
    try:
        return _header_decoder.decode(message.header)
    except ValueError as error:
        raise MalformedError(str(error)) from error


@lru_cache(maxsize=64)
def _describe(dtype: np.dtype[Any]) -> _Dtype:
    return tuple((field[0], str(field[1])) for field in dtype.descr) if dtype.names else dtype.str


@lru_cache(maxsize=64)
def _parse(described: _Dtype) -> np.dtype[Any]:
    return np.dtype(described if isinstance(described, str) else list(described))


class Codec[T]:
    """Turns the entries of one stream into messages and back. Items are dataclasses."""

    def __init__(self, kinds: Mapping[str, type[T]]) -> None:
        self._types = dict(kinds)
        self._kinds = {item_type: kind for kind, item_type in kinds.items()}

    def kind(self, item: T) -> str:
        return self._kinds[type(item)]

    def encode(self, entry: Entry[T]) -> Message:
        arrays: list[bytes] = []
        bulk: list[bytes] = []  # nearly always one array, which joining does not copy again

        def place(value: Array | np.generic) -> object:
            if isinstance(value, np.generic):
                return value.item()
            part = bulk if value.ndim == 2 else arrays
            offset = sum(map(len, part))
            if padding := -offset % _ALIGNMENT_BYTES:
                part.append(bytes(padding))
            part.append(value.tobytes())
            return _ArrayPlace(_describe(value.dtype), value.shape, offset + padding)

        item = msgspec.Raw(msgspec.json.encode(entry.item, enc_hook=place))
        kind = self.kind(entry.item)
        header = Header(
            kind, entry.number, entry.scan, entry.frame, entry.unix_s, item, entry.source
        )
        return Message(msgspec.json.encode(header), b"".join(arrays), b"".join(bulk))

    def decode(self, message: Message, light: bool = False) -> Entry[T]:
        """Arrays are read-only views of the message. If `light`, 2-D arrays have no columns."""

        def view(_: type, described: object) -> Array:
            place = msgspec.convert(described, _ArrayPlace)
            dtype, is_bulk = _parse(place.dtype), len(place.shape) == 2
            if is_bulk and light:
                return np.empty((place.shape[0], 0), dtype)
            part = message.bulk if is_bulk else message.arrays
            values = np.frombuffer(part, dtype, math.prod(place.shape), place.offset)
            return values.reshape(place.shape)

        header = read_header(message)
        try:
            item = msgspec.json.decode(header.item, type=self._types[header.kind], dec_hook=view)
        except (ValueError, KeyError, OverflowError, SyntaxError) as error:
            raise MalformedError(f"entry {header.number}: {error}") from error
        return Entry(header.number, header.scan, header.frame, header.unix_s, item, header.source)


FRAMES_CODEC: Codec[Item] = Codec(
    {
        "scan": Scan,
        "frames": Frames,
        "scan_end": ScanEnd,
        "gap": Gap,
        "note": Note,
        "label": Label,
        "run_end": RunEnd,
    }
)
