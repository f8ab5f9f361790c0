"""A twin of WiRE's ECM server. It writes real .wdf files."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from simulators.faults import FaultKind
from simulators.listener import listening
from simulators.renishaw.wdf import write_wdf
from simulators.sensor import Sensor

LASER_POWERS = [0.0001, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 50.0, 100.0]


@dataclass
class Measurement:
    name: str
    n_frames: int
    exposure_s: float = 1.0
    accumulations: int = 1
    state: str = "PAUSED"  # of WiRE's own states, only COMPLETE and IDLE are known
    started_at: float = 0.0
    started_unix_s: float = 0.0
    spectra: list[Array] = field(default_factory=list)
    n_exposed: int = 0
    fault: FaultKind | None = None


class WireTwin:
    """Saves only in `folder`, whatever path it is sent. Frames are made when it is polled."""

    def __init__(self, sensor: Sensor, folder: Path) -> None:
        self.sensor = sensor
        self.queue: dict[int, Measurement] = {}
        self.laser_power_percent = 100.0
        self.template_frames = 1
        self._folder = folder
        self._handles = count(1)

    @contextmanager
    def serving(self) -> Iterator[int]:
        with listening(partial(_Handler, self)) as port:
            yield port

    def call(self, method: str, params: dict[str, Any]) -> Any:
        if method == "version":
            return "twin"
        if method == "Queue.Add":
            if not params.get("wxmString") and not params.get("remoteString"):
                raise ValueError("no template")
            handle = next(self._handles)
            self.queue[handle] = Measurement(f"{handle}.wdf", self.template_frames)
            return handle
        if (measurement := self.queue.get(params["handle"])) is None:
            raise ValueError("no such measurement")
        match method:
            case "Measurement.SetExposure":
                if not (isinstance(params["exposure"], int) and 0 < params["exposure"] <= 3.6e6):
                    raise ValueError("exposure out of range")
                measurement.exposure_s = params["exposure"] / 1000
            case "Measurement.SetAccumulations":
                measurement.accumulations = int(params["accumulations"])
            case "Measurement.GetLaserPowers":
                return LASER_POWERS
            case "Measurement.SetLaserPower":
                self.laser_power_percent = LASER_POWERS[LASER_POWERS.index(params["power"])]
            case "Measurement.SetMap":
                measurement.n_frames, _start, _step, _units, _label = params["seriesParam"]
            case "Measurement.SetFilename":
                measurement.name = PureWindowsPath(params["filename"]).stem + ".wdf"
                return params["filename"]
            case "Queue.Continue":
                measurement.state = "RUNNING"
                measurement.started_at, measurement.started_unix_s = time.monotonic(), time.time()
            case "Queue.GetMeasurementState":
                self._update(measurement)
                return measurement.state
            case "Queue.Abort":
                if self.sensor.paced:
                    self._update(measurement)
                self._end(measurement, "IDLE")
            case "Queue.Remove":
                del self.queue[params["handle"]]
            case _:
                raise ValueError(f"no method {method}")
        return True

    def _update(self, measurement: Measurement) -> None:
        if measurement.state != "RUNNING":
            return
        n_due = measurement.n_frames
        if self.sensor.paced:
            frame_s = measurement.exposure_s * measurement.accumulations
            n_due = min(n_due, int((time.monotonic() - measurement.started_at) / frame_s))
        while measurement.fault in (None, "overflow") and measurement.n_exposed < n_due:
            fault, counts = self.sensor.expose(
                n_due - measurement.n_exposed, measurement.exposure_s, measurement.accumulations
            )
            measurement.n_exposed += len(counts)
            measurement.fault = fault or measurement.fault
            if not measurement.fault:  # a file has no holes, so it ends at the first loss
                measurement.spectra.extend(counts)
        if measurement.fault == "disconnect":  # WiRE is restarted
            self._end(measurement, "IDLE")
            self.queue.clear()
        elif measurement.fault == "garbage":
            (self._folder / measurement.name).write_bytes(b"WDF1" + bytes(2000))
            measurement.state = "COMPLETE"
        elif measurement.n_exposed == measurement.n_frames:
            self._end(measurement, "COMPLETE")

    def _end(self, measurement: Measurement, state: str) -> None:
        if measurement.state != "RUNNING":
            return
        measurement.state = state
        if not measurement.spectra and state != "COMPLETE":
            return
        scene_axis = self.sensor.axis
        counts = np.reshape(measurement.spectra, (-1, len(scene_axis)))
        frame_s = measurement.exposure_s * measurement.accumulations * self.sensor.paced
        write_wdf(
            self._folder / measurement.name,
            Axis(scene_axis.values, scene_axis.unit, self.sensor.laser_nm),
            counts,
            measurement.started_unix_s + np.arange(len(counts)) * frame_s,
            measurement.n_frames,
            measurement.accumulations,
        )


class _Handler(BaseHTTPRequestHandler):
    timeout = 10
    wbufsize = -1  # one packet for the whole reply

    def __init__(self, twin: WireTwin, *arguments: Any) -> None:
        self._twin = twin
        super().__init__(*arguments)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self._twin.sensor.faults.disconnected:
            return
        if self.path.rstrip("/") != "/api" or self.headers["Content-Type"] != "application/json":
            self.send_error(400)
            return
        reply: dict[str, Any] = {"jsonrpc": "2.0", "id": None}
        try:
            request = json.loads(body)
            reply["id"] = request["id"]
            reply["result"] = self._twin.call(request["method"], request["params"])
        except (KeyError, TypeError, ValueError) as error:
            reply["error"] = {"code": -32602, "message": str(error)}
        encoded = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, format: str, *args: Any) -> None:
        """The twin keeps no log."""
