"""What a twin sees when it looks at a sample."""

from typing import Protocol

from acquisition.arrays import Array
from acquisition.axis import Axis


class Scene(Protocol):
    """A seeded sample. Its frames do not depend on how many are asked for at a time."""

    @property
    def axis(self) -> Axis: ...

    def frames(self, n_frames: int, light: float = 1.0) -> Array:
        """The next frames as (n_frames, points) counts, with the camera's offset and noise.

        `light` scales the signal for exposure, power and focus; at 0 the frames are dark.
        """

    def select_sample(self, index: int) -> None:
        """Look at another particle, spore or spot. The same index gives the same sample."""
