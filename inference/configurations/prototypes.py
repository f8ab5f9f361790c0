"""One prototype for each configuration, and the file that holds them."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.errors import UserError
from acquisition.export.output import replacing
from acquisition.formats.document import read_document, write_document

NONE = -1
MIN_SIMILARITY = 0.7  # the cosine between an event's signature and its prototype's


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Configurations count from 0, the commonest first."""

    axis: Axis  # evenly spaced and ascending
    spectra: Array  # (configurations, cells): the members' mean, each scaled to a top of 1
    signatures: Array  # (configurations, cells), of unit length
    n_events: list[int]

    def __len__(self) -> int:
        return len(self.n_events)

    def nearest(self, signatures: Array) -> Array:
        """The configuration of each of (events, cells) signatures; NONE where none is near."""
        return nearest(signatures, self.signatures)

    def save(self, path: Path) -> None:
        stored = _Stored(
            unit=self.axis.unit,
            first_x=float(self.axis.values[0]),
            last_x=float(self.axis.values[-1]),
            n_events=self.n_events,
            spectra=self.spectra.round(4).tolist(),
            signatures=self.signatures.round(6).tolist(),
        )
        with replacing(path) as draft:
            write_document(draft, stored)


def nearest(signatures: Array, centres: Array) -> Array:
    similarity = signatures @ centres.T
    return np.where(similarity.max(axis=1) >= MIN_SIMILARITY, similarity.argmax(axis=1), NONE)


class _Stored(msgspec.Struct, frozen=True, kw_only=True):
    format: str = "ramanlive configurations file"
    version: int = 1
    unit: XUnit
    first_x: float
    last_x: float
    n_events: list[int]
    spectra: list[list[float]]
    signatures: list[list[float]]


def load_prototypes(path: Path) -> Prototypes:
    stored = read_document(path, _Stored, "ramanlive train configurations")
    n_cells = {len(row) for row in stored.spectra + stored.signatures}
    same_number = len(stored.spectra) == len(stored.signatures) == len(stored.n_events)
    if len(n_cells) != 1 or min(n_cells) < 3 or not same_number or stored.first_x >= stored.last_x:
        raise UserError(f"{path} is damaged. Make it again with `ramanlive train configurations`.")
    axis = Axis(np.linspace(stored.first_x, stored.last_x, min(n_cells)), stored.unit)
    return Prototypes(axis, np.array(stored.spectra), np.array(stored.signatures), stored.n_events)
