"""Setting up how the sensor is read: amplifier, speeds, gains and rows."""

import math

from acquisition.errors import UserError
from acquisition.items import Metadata
from drivers.andor.binding import Library, as_typed
from drivers.andor.settings import SAFE_EM_GAIN, AndorSettings

CHANNEL = 0
AMPLIFIERS = {"em": 0, "conventional": 1}
READ_MODES = {"fvb": 0, "single_track": 3}
TRUE_GAIN, LINEAR_GAIN = 3, 2


def set_up_readout(sdk: Library, settings: AndorSettings) -> Metadata:
    """Returns what was set, to be stored with each scan."""
    sdk("SetADChannel", CHANNEL)
    amplifier = AMPLIFIERS[settings.amplifier]
    if settings.amplifier == "em":
        sdk("SetOutputAmplifier", amplifier, setting="andor.amplifier")
    elif not sdk.if_fitted("SetOutputAmplifier", amplifier):
        amplifier = 0  # the only one of a camera that has no EM register

    vertical = settings.vertical_speed_index
    if vertical is None:
        vertical = sdk("GetFastestRecommendedVSSpeed")[0]
    chosen: Metadata = {
        "amplifier": settings.amplifier,
        "readout_mhz": _set_readout_rate(sdk, amplifier, settings.readout_mhz),
        "vertical_speed_index": vertical,
        "preamp_gain_index": settings.preamp_gain_index,
        "read_mode": settings.read_mode,
        "accumulations": settings.accumulations,
    }
    sdk("SetVSSpeed", vertical, setting="andor.vertical_speed_index")
    sdk("SetPreAmpGain", settings.preamp_gain_index, setting="andor.preamp_gain_index")
    if settings.amplifier == "em":
        chosen["em_gain"] = _set_em_gain(sdk, settings.em_gain)

    sdk("SetReadMode", READ_MODES[settings.read_mode], setting="andor.read_mode")
    if settings.track_centre and settings.track_height:
        track = {"track_centre": settings.track_centre, "track_height": settings.track_height}
        sdk("SetSingleTrack", *track.values(), setting="andor.track_centre or track_height")
        chosen.update(track)
    return chosen


def switch_off_gain(sdk: Library) -> None:
    sdk("SetEMCCDGain", sdk("GetEMGainRange")[0])


def _set_readout_rate(sdk: Library, amplifier: int, wanted_mhz: float | None) -> float:
    (n_rates,) = sdk("GetNumberHSSpeeds", CHANNEL, amplifier)
    rates = [as_typed(sdk("GetHSSpeed", CHANNEL, amplifier, i)[0]) for i in range(n_rates)]
    for index, rate_mhz in enumerate(rates):
        if math.isclose(rate_mhz, wanted_mhz or max(rates), rel_tol=0.01):
            sdk("SetHSSpeed", amplifier, index)
            return rate_mhz
    raise UserError(f"andor.readout_mhz is {wanted_mhz}. Choose one that the camera has: {rates}.")


def _set_em_gain(sdk: Library, wanted: int | None) -> int:
    sdk.if_fitted("SetEMAdvanced", int((wanted or 0) > SAFE_EM_GAIN))
    if not sdk.if_fitted("SetEMGainMode", TRUE_GAIN):
        sdk("SetEMGainMode", LINEAR_GAIN, setting="andor.amplifier")
    lowest, highest = sdk("GetEMGainRange")
    gain: int = wanted or lowest
    if not lowest <= gain <= highest:
        raise UserError(f"andor.em_gain is {gain}. Choose one from {lowest} to {highest}.")
    sdk("SetEMCCDGain", gain, setting="andor.em_gain")
    return gain
