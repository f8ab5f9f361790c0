"""What the spectrometer drivers share."""

from acquisition.axis import Axis


def in_shift_if_known(axis: Axis, laser_nm: float | None) -> Axis:
    """The axis in cm-1 if it is in nm and the laser is known. `laser_nm` beats the axis's own."""
    axis = Axis(axis.values, axis.unit, laser_nm or axis.laser_nm)
    return axis.as_shift() if axis.unit == "nm" and axis.laser_nm else axis
