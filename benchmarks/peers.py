"""What a lab would otherwise use: Bluesky's ZeroMQ link, and RamanSPy's preprocessing."""

import multiprocessing
import os
import statistics
import threading
import time
from dataclasses import dataclass

import numpy as np

from tests.support import free_port

N_POINTS = 1600


@dataclass
class Delivery:
    n_sent: int
    n_received: int
    frames_per_s: float
    median_latency_ms: float

    @property
    def n_lost(self):
        return self.n_sent - self.n_received


def _proxy(in_port, out_port):
    from bluesky.callbacks.zmq import Proxy

    Proxy(("127.0.0.1", in_port), ("127.0.0.1", out_port)).start()


def _subscribe(port, stall_s, pipe):
    from bluesky.callbacks.zmq import RemoteDispatcher

    sent_s, received_s = [], []

    def on_document(name, document):
        if name == "start":
            pipe.send("listening")
        else:
            sent_s.append(document["time"])
            received_s.append(time.time())
            if len(sent_s) == 1:
                time.sleep(stall_s)

    def report_after_silence():
        pipe.recv()
        n_before = -1
        while n_before < len(sent_s):
            n_before = len(sent_s)
            time.sleep(1)
        pipe.send((sent_s, received_s))
        os._exit(0)

    threading.Thread(target=report_after_silence).start()
    dispatcher = RemoteDispatcher(("127.0.0.1", port))
    dispatcher.subscribe(on_document)
    dispatcher.start()


def bluesky(n_frames, rate_hz=None, stall_s=0.0):
    """One event document for each frame, through its proxy to a dispatcher."""
    from bluesky.callbacks.zmq import Publisher

    context = multiprocessing.get_context("spawn")
    in_port, out_port = free_port(), free_port()
    ours, theirs = context.Pipe()
    proxy = context.Process(target=_proxy, args=(in_port, out_port), daemon=True)
    proxy.start()
    context.Process(target=_subscribe, args=(out_port, stall_s, theirs), daemon=True).start()
    publisher = Publisher(("127.0.0.1", in_port))
    while not ours.poll(0.2):
        publisher("start", {})
    counts = np.random.default_rng(0).poisson(400, N_POINTS).astype(np.uint16)
    started_s = time.time()
    for frame in range(n_frames):
        if rate_hz:
            time.sleep(max(started_s + frame / rate_hz - time.time(), 0))
        publisher("event", {"time": time.time(), "seq_num": frame, "data": {"spectrum": counts}})
    ours.send("done")
    while (answer := ours.recv()) == "listening":
        pass
    publisher.close()
    proxy.kill()
    sent_s, received_s = np.array(answer)
    latency_ms = 1000 * float(np.median(received_s - sent_s))
    return Delivery(n_frames, len(sent_s), len(sent_s) / (received_s[-1] - started_s), latency_ms)


def ramanspy_ms(x, spectra, rate_hz=None):
    """The median time to despike, smooth, subtract a baseline from and normalise one spectrum."""
    import ramanspy
    from ramanspy import preprocessing as steps

    pipeline = steps.Pipeline(
        [
            steps.despike.WhitakerHayes(),
            steps.denoise.SavGol(window_length=9, polyorder=3),
            steps.baseline.AIRPLS(),
            steps.normalise.MinMax(),
        ]
    )
    times_ms = []
    for spectrum in spectra:
        time.sleep(1 / rate_hz if rate_hz else 0)
        started_s = time.perf_counter()
        pipeline.apply(ramanspy.Spectrum(spectrum.astype(float), x))
        times_ms.append(1000 * (time.perf_counter() - started_s))
    return statistics.median(times_ms)
