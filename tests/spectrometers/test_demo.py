"""The whole service on a driver. The tests of the service itself use the Andor."""

import numpy as np

from acquisition.recording import open_recording
from ramanlive.hardware.scenes import build_scene
from ramanlive.hardware.spectrometer_settings import SimulatorSettings


def test_the_demo_records_and_analyses_every_frame_of_the_scene(service):
    demo = service("demo", "--instrument=renishaw", "--rate=200", "--frames=120")
    summary = demo.summary()
    assert (summary["frames_analysed"], summary["frames_lost"]) == (120, 0)
    (stored,) = open_recording(demo.recording).scans
    counts = np.concatenate([frames.counts for frames in stored.blocks()])
    np.testing.assert_array_equal(counts, build_scene(SimulatorSettings()).frames(120))
    assert stored.scan.axis.unit == "cm-1"
