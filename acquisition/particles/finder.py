"""Finds the particles in a dark-field image, and tells which stand alone."""

import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageFile, ImageOps
from scipy import ndimage
from scipy.spatial import KDTree

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.paths import is_file

Verdict = Literal["chosen", "crowded", "cluster", "faint", "at the edge"]

SPOT_SIGMA_UM = 0.2  # about the diffraction limit
BACKGROUND_TILE_UM = 8.0
MAX_SPOTS = 100_000
# Against the median spot. A dimer is two spots in one, so it is longer or much brighter.
CLUSTER_BRIGHTNESS, CLUSTER_WIDTH, CLUSTER_ELONGATION, FAINT_BRIGHTNESS = 3.0, 1.7, 1.35, 0.2


@dataclass(frozen=True)
class Spot:
    column: float
    row: float
    verdict: Verdict


def read_image(path: Path) -> Array:
    """Brightness as float32 (rows, columns), at the file's full depth."""
    if not is_file(path):
        raise UserError(f"There is no image {path}. Check the path.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                low_byte_tiles = _low_byte_tiles(image)
                brightness = _brightness(image)
            if low_byte_tiles:
                with Image.open(path) as image:
                    image.tile = low_byte_tiles
                    brightness = 256 * brightness + _brightness(image)
    except (Image.DecompressionBombWarning, Image.DecompressionBombError) as error:
        raise UserError(f"{path} has over 89 million pixels. Crop it or bin it.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise UserError(f"{path} cannot be read as an image. Save it as PNG or TIFF.") from error
    return np.asarray(np.nan_to_num(brightness, posinf=0.0, neginf=0.0))


def _brightness(image: Image.Image) -> Array:
    ImageOps.exif_transpose(image, in_place=True)  # as a viewer shows it
    if image.mode in ("L", "F") or image.mode.startswith("I"):
        return np.asarray(image, np.float32)
    return np.asarray(np.asarray(image.convert("RGB")).sum(axis=2, dtype=np.float32))


def _low_byte_tiles(image: ImageFile.ImageFile) -> list[ImageFile._Tile]:
    """Of 16-bit colour Pillow keeps the high byte, which holds little of a 12-bit camera's counts.

    Decoding it again in the other byte order gives the rest. Empty for any other image.
    """
    tiles = []
    for codec, extents, offset, arguments in image.tile:
        raw_mode, *rest = arguments if isinstance(arguments, tuple) else (arguments,)
        if match := re.fullmatch(r"(RGBA?;16)([BLN])", str(raw_mode)):
            swapped = match[1] + ("L" if match[2] == "B" else "B")
            tiles.append(ImageFile._Tile(codec, extents, offset, (swapped, *rest)))
    return tiles


def find_spots(
    image: Array, um_per_px: float, min_separation_um: float = 3.0, min_snr: float = 8.0
) -> list[Spot]:
    """Every bright object, with a verdict. A ring, as a particle on a mirror gives, is one."""
    sigma_px = min(max(1.0, SPOT_SIGMA_UM / um_per_px), 25.0)
    if um_per_px <= SPOT_SIGMA_UM:  # spots are wider than a hot pixel, so those can be removed
        image = ndimage.median_filter(image, 3)
    flat = image - _background(image, um_per_px)
    smooth = ndimage.gaussian_filter(flat, sigma_px)
    labels, n_spots = ndimage.label(smooth > min_snr * _noise(image, smooth), np.ones((3, 3)))
    if n_spots == 0:
        return []
    if n_spots > MAX_SPOTS:
        raise UserError(f"The image has over {MAX_SPOTS} spots. Crop it, or raise --min-snr.")
    boxes = ndimage.find_objects(labels)
    column, row, brightness, width, elongation = np.transpose(
        [_measure(smooth[box] * (labels[box] == n), box) for n, box in enumerate(boxes, 1)]
    )
    usual = _usual(brightness)
    faint = brightness < FAINT_BRIGHTNESS * usual
    cluster = (
        (brightness > CLUSTER_BRIGHTNESS * usual)
        | (width > CLUSTER_WIDTH * np.median(width[~faint]))
        | (elongation > CLUSTER_ELONGATION)
    )
    # Beyond the edge there may be a neighbour that cannot be seen.
    margin_px = np.minimum.reduce(
        [column, row, image.shape[1] - 1 - column, image.shape[0] - 1 - row]
    )
    reach_px = min_separation_um / um_per_px
    at_edge = margin_px < np.maximum(reach_px / 2, 2 * width)
    crowded = _crowded(np.column_stack([row, column]), labels, ~faint, cluster, reach_px)
    verdicts = np.select(
        [faint, at_edge, cluster, crowded], ["faint", "at the edge", "cluster", "crowded"], "chosen"
    )
    return list(map(Spot, column.tolist(), row.tolist(), verdicts.tolist(), strict=True))


def _background(image: Array, um_per_px: float) -> Array:
    """The median of each tile, interpolated: the lamp seldom lights a field evenly."""
    tile_px = max(16.0, BACKGROUND_TILE_UM / um_per_px)
    n_down, n_across = (max(1, round(size / tile_px)) for size in image.shape)
    medians = np.array(
        [
            [np.median(tile) for tile in np.array_split(strip, n_across, axis=1)]
            for strip in np.array_split(image, n_down)
        ],
        np.float32,
    )
    # One more tile all round, continuing the slope, so that the border is not left flat.
    padded = Image.fromarray(np.pad(medians, 1, mode="reflect", reflect_type="odd"))
    inner = (1, 1, n_across + 1, n_down + 1)
    size = (image.shape[1], image.shape[0])
    return np.asarray(padded.resize(size, Image.Resampling.BILINEAR, box=inner))


def _noise(image: Array, smooth: Array) -> float:
    """Of the smoothed image. A background clipped to black has none, so there is a floor."""
    sample = smooth[::2, ::2]
    spread = 1.4826 * float(np.median(np.abs(sample - np.median(sample))))
    levels = np.unique(image[::2, ::2])
    grey_step = float(np.diff(levels).min(initial=np.ptp(levels) / 255))
    return max(spread, 0.2 * grey_step, 1e-4 * float(smooth.max()), 1e-12)


def _measure(spot: Array, box: tuple[slice, slice]) -> tuple[float, ...]:
    """Column, row, summed brightness, width in pixels, and length over width."""
    rows, columns = np.nonzero(spot > 0.2 * spot.max())  # the same outline at any brightness
    weights = spot[rows, columns].astype(np.float64)
    where = np.array([columns + box[1].start, rows + box[0].start], np.float64)
    centre = np.average(where, axis=1, weights=weights)
    spread = np.cov(where, aweights=weights, ddof=0) + np.eye(2) / 12  # a pixel's own extent
    narrow, long = np.linalg.eigvalsh(spread)
    return (*centre, weights.sum(), math.sqrt(long), math.sqrt(long / narrow))


def _usual(brightness: Array) -> float:
    """Of a single particle: the median, once specks that may outnumber particles are left out."""
    bright = np.percentile(brightness, 75, method="lower")
    return float(np.median(brightness[brightness >= 0.1 * bright]))


def _crowded(
    centres: Array, labels: Array, counts: Array, is_large: Array, reach_px: float
) -> Array:
    """Whether another object is within reach: its centre or, for a large one, any part of it."""
    apart_px = KDTree(centres[counts]).query(centres, k=2)[0][:, 1]
    crowded: Array = apart_px < reach_px
    large = np.concatenate([[False], is_large & counts])[labels]
    if large.any():
        outline = np.argwhere(large & ~ndimage.binary_erosion(large))
        crowded |= KDTree(outline).query(centres)[0] < reach_px / 2
    return crowded
