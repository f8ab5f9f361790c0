"""The whole service on each real driver."""

import numpy as np
import pytest

from acquisition.recording import open_recording
from ramanlive.hardware.scenes import build_scene
from ramanlive.hardware.spectrometer_settings import SimulatorSettings


@pytest.mark.parametrize(
    ("instrument", "rate", "n_frames"),
    [("andor", 650, 650), ("renishaw", 200, 120), ("labram", 200, 120)],
)
def test_the_demo_records_and_analyses_every_frame_of_the_scene(
    service, instrument, rate, n_frames
):
    demo = service("demo", f"--instrument={instrument}", f"--rate={rate}", f"--frames={n_frames}")
    summary = demo.summary()
    assert (summary["frames_analysed"], summary["frames_lost"]) == (n_frames, 0)
    (stored,) = open_recording(demo.recording).scans
    counts = np.concatenate([frames.counts for frames in stored.blocks()])
    np.testing.assert_array_equal(counts, build_scene(SimulatorSettings()).frames(n_frames))
    assert stored.scan.axis.unit == "cm-1"
