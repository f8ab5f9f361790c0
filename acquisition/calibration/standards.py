"""Line positions of the calibration standards."""

from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array

SILICON_CM1 = 520.45


@dataclass(frozen=True, eq=False)
class Standard:
    lines: Array  # ascending; nm in air for a lamp, otherwise cm-1
    is_lamp: bool
    # What it takes to believe that a spectrum is this standard:
    min_found: float  # the share of the lines in its range that it shows
    min_explained: float  # the share of its peaks' heights that are listed lines
    min_free_lines: int  # on an axis of pixels, where any few peaks can be bent onto lines
    strongest: float | None = None  # a line that must be the highest, but for the C-H stretches


def _lines(text: str) -> Array:
    return np.array(text.split(), float)


STANDARDS = {
    # ASTM E1840, as ramanchada2 lists it.
    "polystyrene": Standard(
        _lines("620.9 795.8 1001.4 1031.8 1155.3 1450.5 1583.1 1602.3 2852.4 2904.5 3054.3"),
        is_lamp=False,
        min_found=0.6,
        min_explained=0.6,
        min_free_lines=7,
        strongest=1001.4,
    ),
    "paracetamol": Standard(
        _lines(
            """329.2 390.9 465.1 504.0 651.6 710.8 797.2 834.5 857.9 968.7 1105.5 1168.5 1236.8
            1278.5 1323.9 1371.5 1515.1 1561.6 1648.4"""
        ),
        is_lamp=False,
        min_found=0.7,
        min_explained=0.6,
        min_free_lines=13,
    ),
    "neon": Standard(
        _lines(
            """533.078 540.056 576.442 585.249 588.190 594.483 603.000 607.434 609.616 614.306
            616.359 621.728 626.650 630.479 633.443 638.299 640.225 650.653 653.288 659.895 667.828
            671.704 692.947 703.241 717.394 724.517 748.887 753.577 754.404 794.318 808.246 811.855
            813.641 830.032 837.761 849.536 859.126 863.465 878.375 885.387 891.950 914.867 920.176
            930.085 932.651 942.538 953.416 966.542"""
        ),
        is_lamp=True,
        min_found=0.5,
        min_explained=0.8,
        min_free_lines=9,
    ),
}
