"""The ctypes signatures, exercised on a real shared library."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from acquisition.errors import UserError
from ramanlive.hardware.spectrometer import connect_spectrometer
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings
from tests.spectrometers.support import take


@pytest.fixture(scope="module")
def stub(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    library = tmp_path_factory.mktemp("stub") / "andor_stub.so"
    source = Path(__file__).with_name("andor_stub.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.mark.parametrize(("accumulations", "lowest"), [(1, 60_000), (2, 100_000)])
def test_every_kind_of_argument_crosses_the_c_interface(stub, accumulations, lowest):
    track = {"read_mode": "single_track", "track_centre": 90, "track_height": 20}
    camera = {"amplifier": "em", "em_gain": 50, "reverse_em": False, "temperature_c": -70, **track}
    camera |= {"firmware_folder": stub.parent, "accumulations": accumulations}
    shamrock = {"device": 1, "grating": 2, "centre_nm": 700.5, "slit_um": 12.5}
    instrument = InstrumentSettings(
        andor={"library": stub, **camera}, shamrock={"library": stub, **shamrock}
    )
    with connect_spectrometer(instrument, SimulatorSettings()) as andor:
        andor.open()
        taken, status = take(andor, 3, exposure_s=0.125), andor.status()

    np.testing.assert_array_equal(taken.counts, lowest + np.arange(24).reshape(3, 8))
    np.testing.assert_array_equal(taken.scan.axis.values, 700.5 + 0.25 * np.arange(8))
    assert (taken.scan.exposure_s, taken.time_s.tolist()) == (0.25, [0, 0.5, 1])
    assert taken.scan.metadata["grating_lines_per_mm"] == 599.5
    assert status.identity.startswith("Andor camera 24680, 8 x 200 pixels")
    assert (status.temperature_c, status.cooler) == (-69.5, "stabilised")
    log = ctypes.CDLL(str(stub)).StubLog
    log.restype = ctypes.c_char_p
    sent = log().decode().splitlines()
    assert (sent[0], sent[-1]) == (f"Initialize {stub.parent}", "ShutDown")
    assert set(sent) >= {
        "SetTemperature -70",
        "SetExposureTime 0.125",
        "SetSingleTrack 90 20",
        "SetVSSpeed 2",
        "SetEMCCDGain 50",
        "SetShutter 1 1 0 0",
        "ShamrockInitialize []",
        "ShamrockSetGrating 1 2",
        "ShamrockSetAutoSlitWidth 1 1 12.5",
        "ShamrockSetPixelWidth 1 16.5",
        "ShamrockSetNumberPixels 1 8",
    }


def test_a_missing_library_is_an_error_and_never_a_twin(tmp_path):
    instrument = InstrumentSettings(andor={"library": tmp_path / "absent.so"})
    with (
        pytest.raises(UserError, match=r"absent\.so.*instrument\.andor\.library"),
        connect_spectrometer(instrument, SimulatorSettings()),
    ):
        pass
