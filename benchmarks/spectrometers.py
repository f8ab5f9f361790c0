"""What each driver delivers on its twin, and what it costs. All frames are simulated.

python -m benchmarks.spectrometers [SECONDS]
"""

import sys
import time
from dataclasses import dataclass

import numpy as np

from acquisition.items import Frames, Gap
from ramanlive.hardware.spectrometer import connect_spectrometer
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings

DRIVERS = {
    "Andor": {"driver": "andor"},
    "Renishaw": {"driver": "renishaw"},
    "LabRAM script": {"driver": "labram"},
    "LabRAM TCP": {"driver": "labram", "labram": {"link": "tcp"}},
}


@dataclass
class Outcome:
    frames_per_s: float
    n_lost: int
    cpu_us_per_frame: float
    delay_ms: float  # the median, from the end of a block's last exposure to its return


def stream(driver: str, rate_hz: float, n_frames: int, paced: bool = True) -> Outcome:
    instrument = InstrumentSettings(simulate=True, **DRIVERS[driver])
    with connect_spectrometer(instrument, SimulatorSettings(paced=paced)) as spectrometer:
        spectrometer.open()
        n_read, n_lost, delays_s = 0, 0, []
        spectrometer.start(1 / rate_hz, n_frames)
        started, cpu_started = time.perf_counter(), time.process_time()
        while n_read + n_lost < n_frames:
            for item in spectrometer.read(0.05):
                if isinstance(item, Frames):
                    n_read += len(item)
                    delays_s.append(time.perf_counter() - started - item.time_s[-1] - 1 / rate_hz)
                elif isinstance(item, Gap):
                    n_lost += item.n_lost
        wall_s, cpu_s = time.perf_counter() - started, time.process_time() - cpu_started
    return Outcome(n_read / wall_s, n_lost, 1e6 * cpu_s / n_read, 1e3 * float(np.median(delays_s)))


def main(seconds: float = 5.0) -> None:
    flat_out = stream("Andor", 27, round(100_000 * seconds), paced=False)
    print(f"Andor flat out: {flat_out.cpu_us_per_frame:.2f} us of CPU a frame (target: under 15)")
    slow = stream("Andor", 27, round(27 * seconds))
    print(
        f"Andor at 27 frames/s: {slow.delay_ms:.2f} ms from exposure to frame and "
        f"{27 * slow.cpu_us_per_frame / 1e4:.1f}% of a core, making the scene's frames included"
    )
    for driver, rate_hz in [("Andor", 650), ("Andor", 2000), *((name, 27) for name in DRIVERS)]:
        outcome = stream(driver, rate_hz, round(rate_hz * seconds))
        print(
            f"{driver}: {outcome.frames_per_s:.1f} frames/s (target: {rate_hz}), "
            f"{outcome.n_lost} lost (target: 0)"
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
