"""A twin of LabSpec running ramanlive_bridge.vbs, on a computer with decimal commas."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from acquisition.axis import XUnit
from simulators.labram.detector import POLL_S, acquire, number_text
from simulators.sensor import Sensor

UNITS: dict[XUnit, str] = {"cm-1": "1/cm", "nm": "nm", "pixel": "pixel", "unknown": ""}


class ScriptTwin:
    def __init__(self, sensor: Sensor, folder: Path, decimal_mark: str = ",") -> None:
        self.version = 1
        self.last_request: list[int] = []
        self._sensor = sensor
        self._folder = folder
        self._decimal_mark = decimal_mark
        self._stopping = threading.Event()
        laser_nm = str(sensor.laser_nm or "").replace(".", decimal_mark)
        x = number_text(sensor.axis.values, decimal_mark)
        self._axis_lines = f"unit={UNITS[sensor.axis.unit]}\nlaser_nm={laser_nm}\nx={x}"

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            request = next(self._folder.glob("*.request"), None)
            if request is None or self._sensor.faults.disconnected:
                time.sleep(POLL_S)
                continue
            try:
                running = request.rename(request.with_suffix(".running"))
            except OSError:  # it was withdrawn
                continue
            self._serve(running)
            running.unlink()

    def _serve(self, running: Path) -> None:
        self.last_request = [int(word) for word in running.read_text(encoding="ascii").split(" ")]
        n_frames, exposure_us, accumulations, _centre_pm, version = self.last_request
        if n_frames == 0 or version != self.version:
            greeting = f"version={self.version}\ntemperature_c=-60{self._decimal_mark}5"
            self._write(running, 0, greeting)
            return

        def cancelled() -> bool:
            return self._stopping.is_set() or running.with_suffix(".cancel").exists()

        exposure_s, started_at = exposure_us / 1e6, time.monotonic()
        for index in range(n_frames):
            start = started_at + index * exposure_s * accumulations * self._sensor.paced
            if cancelled():
                return
            match acquire(self._sensor, exposure_s, accumulations, start, cancelled):
                case None, counts:
                    text = f"{self._axis_lines}\ncounts={number_text(counts, self._decimal_mark)}"
                case "overflow", _:
                    text = "lost=the acquisition was cancelled in LabSpec"
                case "garbage", _:
                    self._write(running, index + 1, f"{self._axis_lines}\ncounts=1.#QNAN")
                    return
                case _:  # cancelled, or LabSpec was closed
                    return
            self._write(running, index + 1, text)

    def _write(self, running: Path, frame: int, text: str) -> None:
        partial = self._folder / f"{running.stem}-{frame}.partial"
        partial.write_bytes(text.encode("utf-16"))
        partial.rename(partial.with_suffix(".result"))
