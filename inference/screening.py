"""From raw counts to what the analysis steps are given."""

import numpy as np

from acquisition.items import Frames, Scan
from inference.block import UNUSABLE, Block, Flag


def screen(frames: Frames, scan: Scan, first_frame: int) -> Block:
    """Flag what is wrong with each frame, and subtract the scan's reference."""
    shape = (len(frames), len(scan.axis))
    flags = np.zeros(len(frames), np.uint8)
    if frames.counts.shape != shape or not len(frames):
        flags[:] = Flag.WRONG_LENGTH
        return Block(first_frame, np.zeros(shape, np.float32), frames.time_s, flags)

    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is flagged below
        spectra = frames.counts.astype(np.float32, order="C")
    lowest, highest = spectra.min(axis=1), spectra.max(axis=1)
    flags[lowest == highest] = Flag.CONSTANT
    flags[~(np.isfinite(lowest) & np.isfinite(highest))] = Flag.NOT_FINITE

    saturated = None
    limit = scan.saturation_counts
    if limit is not None and (highest >= limit).any():
        saturated = spectra >= limit
        flags[highest >= limit] |= np.uint8(Flag.SATURATED)

    # A background is taken with the dark counts in it, so it replaces the dark.
    reference = scan.dark if scan.background is None else scan.background
    if reference is not None:
        spectra -= np.nan_to_num(reference, posinf=0, neginf=0).astype(np.float32)
    if flags.any():
        spectra[flags & np.uint8(UNUSABLE) != 0] = 0
    return Block(first_frame, spectra, frames.time_s, flags, saturated)
