"""Runs the autoencoder, which takes the picocavity lines out of a scan's opening spectrum."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from acquisition.arrays import Array
from acquisition.axis import XUnit
from acquisition.errors import UserError
from acquisition.formats.document import read_document, write_document
from acquisition.paths import is_file
from inference.background.opening import N_STATISTICS, Opening
from inference.background.reference import Reference
from inference.onnx_session import open_session

SHIPPED = Path(__file__).parent / "bpt"
CARD_FILE, NETWORK_FILE = "background.json", "autoencoder.onnx"
COMMAND = "ramanlive train background"

N_CHANNELS = N_STATISTICS + 2  # and the molecule's bands, and whether they are known
POINTS_PER_WIDTH = 4  # the network sees every axis at this resolution
SURE_SHARE = 0.3  # of the error that is kept however sure the network is of a line
LENGTH_MULTIPLE = 8  # it halves the length three times


class Card(msgspec.Struct, kw_only=True):
    format: str = "ramanlive background model"
    version: int = 1
    trained_on: str
    x_unit: XUnit
    x_first: float
    x_last: float
    bands: list[float]


@dataclass(frozen=True, eq=False)
class Autoencoder:
    reference: Reference
    session: Any

    def hidden_lines(
        self, opening: Opening, bands: Array | None, width_px: float
    ) -> tuple[Array, Array]:
        """The lines that are left in `opening.quiet`, and their error; both in `opening.unit`."""
        (output,) = self.session.run(None, {"described": describe(opening, bands, width_px)[None]})
        mean, spread, log_odds = output[0].clip(-20, 20)
        lines, error = np.sinh(mean), np.cosh(mean) * np.sinh(spread)
        # A line that is surely there should be tracked, even if its height is not well known.
        risk = np.maximum(lines, 1) * np.exp(-(log_odds + 1) / 2)
        error = risk.clip(SURE_SHARE * error, error)
        pixels, grid = np.arange(len(opening.quiet)), grid_px(len(opening.quiet), width_px)
        lines, error = (np.interp(pixels, grid, row[: len(grid)]) for row in (lines, error))
        return lines, error


def grid_px(n_points: int, width_px: float) -> Array:
    return np.arange(0, n_points, width_px / POINTS_PER_WIDTH)


def on_grid(rows: Array, width_px: float) -> Array:
    """(rows, points) at the network's resolution, padded with zeros to a length that it takes."""
    pixels, grid = np.arange(rows.shape[1]), grid_px(rows.shape[1], width_px)
    resampled = np.zeros((len(rows), len(grid) + -len(grid) % LENGTH_MULTIPLE), np.float32)
    for target, row in zip(resampled, rows, strict=True):
        target[: len(grid)] = np.interp(grid, pixels, row)
    return resampled


def describe(opening: Opening, bands: Array | None, width_px: float) -> Array:
    """The network's input. `bands` are the molecule's, or None if the sample is not known."""
    known = np.zeros((2, len(opening.quiet)))
    if bands is not None:
        known[0], known[1] = np.arcsinh(bands / opening.unit), 1
    return on_grid(np.vstack([opening.statistics, known]), width_px)


def files_of(folder: Path | None) -> list[Path]:
    return [(folder or SHIPPED) / name for name in (CARD_FILE, NETWORK_FILE)]


def load_autoencoder(folder: Path | None) -> Autoencoder:
    """The shipped model if `folder` is None. It is read again only when its files change."""
    card, network = files_of(folder)
    if not (is_file(card) and is_file(network)):
        raise UserError(
            f"{card.parent} is not a background model, which is a folder that holds {CARD_FILE} "
            f"and {NETWORK_FILE}. Check the path, or make one with `{COMMAND}`."
        )
    return _load(card, network, card.stat().st_mtime_ns, network.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load(card_path: Path, network_path: Path, *_times_ns: int) -> Autoencoder:
    card = read_document(card_path, Card, COMMAND)
    session = open_session(network_path)
    inputs = [(given.name, given.shape[:2]) for given in session.get_inputs()]
    is_sound = len(card.bands) > 1 and card.x_first < card.x_last
    if inputs != [("described", [1, N_CHANNELS])] or not is_sound:
        raise UserError(f"{card_path.parent} is damaged. Make it again with `{COMMAND}`.")
    x = np.linspace(card.x_first, card.x_last, len(card.bands))
    return Autoencoder(Reference(x, card.x_unit, np.array(card.bands)), session)


def write_card(folder: Path, reference: Reference, trained_on: str) -> None:
    card = Card(
        trained_on=trained_on,
        x_unit=reference.unit,
        x_first=float(reference.x[0]),
        x_last=float(reference.x[-1]),
        bands=reference.bands.round(4).tolist(),
    )
    write_document(folder / CARD_FILE, card)
