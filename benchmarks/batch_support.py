"""Simulated scans, and a way to time a command."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.particle import camera_axis

FRAME_INTERVAL_S = 0.037
SCAN_FRAMES = 1000


def simulated_scans(n_scans, n_points=1600, lively=False):
    """The axis, and the counts of that many particles."""
    scene = PicocavityScene(11, lively=lively, axis=camera_axis(n_points))
    scans = []
    for index in range(n_scans):
        scene.select_sample(index)
        scans.append(scene.frames(SCAN_FRAMES))
    return scene.axis, scans


@dataclass
class Timed:
    wall_s: float
    largest_mb: float  # the peak of the largest single process
    total_mb: float  # the peak of all of them together
    summary: dict


def timed(*arguments, watch_memory=False):
    """Run the real command, start-up included."""
    command = [sys.executable, "-m", "ramanlive", *map(str, arguments), "--json"]
    largest = total = 0
    started = time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    while True:
        try:
            stdout, stderr = process.communicate(timeout=0.05 if watch_memory else None)
            break
        except subprocess.TimeoutExpired:
            with suppress(psutil.Error):
                sizes = [p.memory_info().rss for p in (process, *process.children(recursive=True))]
                largest, total = max(largest, *sizes), max(total, sum(sizes))
    wall_s = time.perf_counter() - started
    if process.returncode:
        sys.exit(stderr)
    return Timed(wall_s, largest / 1e6, total / 1e6, json.loads(stdout))
