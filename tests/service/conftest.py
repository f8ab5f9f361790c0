from types import SimpleNamespace

import numpy as np
import pytest

from simulators.scenes.picocavity import PicocavityScene
from tests.support import Service


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    """A lively simulated scan of 37 s, as a file."""
    simulated = PicocavityScene(3, lively=True).scan(1000)
    path = tmp_path_factory.mktemp("scan") / "scan.npz"
    np.savez(path, x=simulated.axis.values, spectra=simulated.counts, time_s=np.arange(1000) / 27)
    return SimpleNamespace(path=path, counts=simulated.counts)


@pytest.fixture(scope="session")
def finished_demo(tmp_path_factory):
    """A run of 800 frames. Copy its recording before changing it."""
    with Service(tmp_path_factory.mktemp("demo"), "demo", "--rate", 400, "--frames", 800) as demo:
        demo.wait()
    return demo
