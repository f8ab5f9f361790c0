"""A trained Siamese network: a folder with two ONNX graphs and a JSON card."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.document import read_document
from acquisition.paths import is_file
from inference.correlation.sums import N_PLAIN, pearson
from inference.onnx_session import open_session

SHIPPED = Path(__file__).with_name("shipped")
CARD, ARM, HEAD = FILES = ("model.json", "arm.onnx", "head.onnx")


class Card(msgspec.Struct, frozen=True, kw_only=True):
    format: str = "ramanlive correlation model"
    version: int = 1  # of the graphs' inputs and outputs too
    trained_on: str
    n_pairs: int
    n_steps: int
    seed: int
    held_out_accuracy: float
    sha256: dict[str, str] = {}  # of each graph


def graph_digests(folder: Path) -> dict[str, str]:
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in (ARM, HEAD)}


def read_card(folder: Path) -> Card:
    """The card of a model that is whole."""
    if not all(is_file(folder / name) for name in FILES):
        raise UserError(
            f"{folder} is not a correlation model, which is a folder that holds "
            f"{', '.join(FILES)}. Give the --out of `ramanlive train correlation`."
        )
    card = read_document(folder / CARD, Card, "ramanlive train correlation")
    if card.sha256 != graph_digests(folder):
        raise UserError(f"The model in {folder} is damaged. Copy it again, or train it again.")
    return card


class Network:
    def __init__(self, folder: Path) -> None:
        read_card(folder)
        self._arm, self._head = open_session(folder / ARM), open_session(folder / HEAD)

    def learnt_sums(self, described: Array) -> Array:
        """(tracks, tracks, parts, sums) from one window. The arm sees each track once."""
        sums: Array = self._arm.run(None, {"described": described})[0]
        return sums

    def probabilities(self, sums: Array, method: str) -> Array:
        """(tracks, tracks, LABELS), from plain sums that are followed by the learnt ones."""
        inputs = {
            "sums": sums[..., N_PLAIN:].astype(np.float32),
            "pearson": pearson(sums).astype(np.float32),
        }
        probabilities: Array = self._head.run([method], inputs)[0]
        return probabilities
