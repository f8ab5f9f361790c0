"""How the per-frame loops are compiled, and the filter that they share."""

import numba

from acquisition.arrays import Array

# Reordering sums lets them use vector instructions. The order is fixed at compile time, so results
# still do not depend on block size. numba notices an edit only in the file of the function that
# it caches: after changing a kernel, delete the __pycache__ folders of its callers.
kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@kernel
def correlate(values: Array, taps: Array, out: Array) -> None:
    """Filter with an odd number of taps, as if there were zeros beyond both ends."""
    n_points, reach = len(values), len(taps) // 2
    for i in range(n_points):
        out[i] = 0
    for j in range(len(taps)):
        shift, tap = j - reach, taps[j]
        source, target = values[max(shift, 0) :], out[max(-shift, 0) :]
        for i in range(n_points - abs(shift)):
            target[i] += tap * source[i]
