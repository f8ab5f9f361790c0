"""Small simulated inputs."""

from contextlib import closing
from functools import cache

import h5py
import numpy as np
import pandas as pd

from acquisition.items import Frames
from acquisition.recorder import Recorder
from acquisition.recording import FRAMES_FILE, RESULTS_FILE
from ramanlive.service.folder import create
from ramanlive.settings import parse_settings
from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.particle import camera_axis

AXIS = camera_axis(700, 400.0, 1750.0)
N_FRAMES = 500
TIME_S = np.arange(N_FRAMES) * 0.04
TABLES = ("tracks", "events", "correlations")


@cache
def simulated(seed=0):
    return PicocavityScene(seed, lively=True, axis=AXIS).scan(N_FRAMES)


def frames(seed=0):
    return Frames(simulated(seed).counts, TIME_S)


def save_npz(path, seed=0, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(
        path, **{"x": AXIS.values, "spectra": simulated(seed).counts, "time_s": TIME_S} | changes
    )
    return path


def save_nplab(path, seeds):
    with h5py.File(path, "w") as file:
        for number, seed in enumerate(seeds):
            name = f"ParticleScannerScan_0/Particle_{number}/kinetic_SERS"
            dataset = file.create_dataset(name, data=simulated(seed).counts)
            dataset.attrs.update(wavenumbers=AXIS.values, cycle_time=0.04)
    return path


def record(path, items, settings=None):
    """Makes a recording with no results, or adds to one."""
    if not path.exists():
        create(path, parse_settings(settings or {}), [FRAMES_FILE, RESULTS_FILE], path.name)
    with closing(Recorder(path)) as recorder:
        for item in items:
            recorder.emit(item)
    return path


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv")


def csv_texts(folder):
    texts = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.csv")}
    assert len(texts["tracks.csv"].splitlines()) > 100
    return texts
