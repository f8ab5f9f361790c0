"""How well a calibration fits its standard, as figures and as a table to read."""

import msgspec

from acquisition.calibration.model import Calibration

_STAGES = {"before": "Before", "after": "After", "left_out": "Left out"}


def figures(calibration: Calibration) -> dict[str, object]:
    """All but the axis itself, with the largest error of each kind."""
    fields = msgspec.structs.asdict(calibration)
    del fields["raw_x"], fields["x"]
    largest = {f"max_error_{stage}_cm1": _largest(calibration, stage) for stage in _STAGES}
    return largest | {"n_lines": len(calibration.lines)} | fields


def _largest(calibration: Calibration, stage: str) -> float | None:
    errors = (getattr(line, f"error_{stage}_cm1") for line in calibration.lines)
    return max((abs(error) for error in errors if error is not None), default=None)


def report(calibration: Calibration) -> str:
    def row(first: str, second: str, errors: list[float | None]) -> str:
        cells = ["-" if error is None else f"{error:.2f}" for error in errors]
        return "".join(f"{cell:>12}" for cell in (first, second, *cells))

    line_unit = "nm" if calibration.standard == "neon" else "cm-1"
    raw_unit = "x" if calibration.raw_unit == "unknown" else calibration.raw_unit
    titles = (f"Line, {line_unit}", f"At, {raw_unit}", *_STAGES.values())
    rows = [
        f"{calibration.standard.capitalize()}: {calibration.method}. Errors are in cm-1.",
        "".join(f"{title:>12}" for title in titles),
    ]
    for line in calibration.lines:
        errors = [getattr(line, f"error_{stage}_cm1") for stage in _STAGES]
        rows.append(row(f"{line.reference:g}", f"{line.found_x:.3f}", errors))
    rows.append(row("Largest", "", [_largest(calibration, stage) for stage in _STAGES]))
    if len(calibration.lines) == 1:
        rows.append("One line fixes an offset, and cannot check the rest of the axis.")
    if calibration.laser_is_fitted:
        rows.append(
            f"The laser was fitted as {calibration.laser_nm:.2f} nm. Give --laser-nm if you know "
            "it exactly."
        )
    elif calibration.unit == "nm":
        rows.append("The calibrated axis is in nm. Give --laser-nm for Raman shift.")
    return "\n".join(rows)
