"""The bus between two processes, beside Bluesky's: top rate, and a subscriber that stalls."""

import multiprocessing
import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from acquisition.axis import Axis
from acquisition.bus.client import Feed
from acquisition.bus.server import FeedServer
from acquisition.items import Frames, RunEnd, Scan
from acquisition.journal import create_journal
from acquisition.recorder import Recorder
from acquisition.recording import FRAMES_FILE
from acquisition.wire import FRAMES_CODEC
from benchmarks.peers import N_POINTS, Delivery, bluesky
from ramanlive.service.ports import reserved_address
from ramanlive.settings import BusSettings

BLOCK_FRAMES = 320  # 1 MB, as the Andor driver reads under load
SETTLE_S = 10  # in a virtual machine, cache memory that was freed just now is far faster to fill
MEMORY_DISK = Path("/dev/shm")


def subscribe(address, stall_s, pipe):
    n_received, latencies_ms = 0, []
    with Feed(address, FRAMES_CODEC, str) as feed, feed.follow() as subscription:
        while True:
            for entry in subscription.receive(1):
                if isinstance(entry.item, Scan):
                    pipe.send("listening")
                elif isinstance(entry.item, Frames):
                    assert entry.frame == entry.item.time_s[0] == n_received
                    latencies_ms.append(1000 * (time.time() - entry.unix_s))
                    if not n_received:  # even a sleep of 0 takes longer than a frame does
                        time.sleep(stall_s)
                    n_received += len(entry.item)
                elif isinstance(entry.item, RunEnd):
                    pipe.send((n_received, time.time(), float(np.median(latencies_ms))))
                    return


def ours(n_frames, block_frames, rate_hz=None, stall_s=0.0, disk=None):
    """Every block is in the journal before it is published, since that is what fills gaps."""
    counts = np.random.default_rng(0).poisson(400, (block_frames, N_POINTS)).astype(np.uint16)
    context = multiprocessing.get_context("spawn")
    pipe, theirs = context.Pipe()
    with (
        tempfile.TemporaryDirectory(dir=disk) as folder,
        reserved_address(BusSettings()) as address,
    ):
        create_journal(Path(folder) / FRAMES_FILE, "benchmark")
        with (
            closing(Recorder(Path(folder))) as recorder,
            closing(FeedServer(address, None, recorder.journal, str)) as server,
        ):
            recorder.publish = server.publish
            recorder.emit(Scan(Axis(np.arange(float(N_POINTS)), "pixel")))
            context.Process(target=subscribe, args=(address, stall_s, theirs), daemon=True).start()
            theirs.close()  # so that a subscriber's crash ends the wait for it
            pipe.recv()
            started_s = time.time()
            for frame in range(0, n_frames, block_frames):
                if rate_hz:
                    time.sleep(max(started_s + frame / rate_hz - time.time(), 0))
                recorder.emit(Frames(counts, np.arange(frame, frame + block_frames, dtype=float)))
            recorder.emit(RunEnd())
            n_received, ended_s, latency_ms = pipe.recv()
            return Delivery(
                recorder.n_frames, n_received, n_received / (ended_s - started_s), latency_ms
            )


def plain_file(n_frames):
    """Frames a second that the disk takes with no database and no subscriber."""
    block = os.urandom(2 * N_POINTS * BLOCK_FRAMES)
    with tempfile.TemporaryFile(buffering=0) as file:
        started_s = time.perf_counter()
        for _ in range(0, n_frames, BLOCK_FRAMES):
            file.write(block)
        os.fsync(file.fileno())
        return n_frames / (time.perf_counter() - started_s)


def show(title, delivery, target=""):
    lost = f"{delivery.n_lost:,} of {delivery.n_sent:,} lost"
    print(f"{title:52}{delivery.frames_per_s:10,.0f} frames/s  {lost:26}{target}")


def main():
    if MEMORY_DISK.is_dir():
        in_memory = ours(160_000, BLOCK_FRAMES, disk=MEMORY_DISK)
        show("Flat out, journal in memory", in_memory, "(target: 100,000)")
    time.sleep(SETTLE_S)
    show("Flat out, journal on disk", ours(320_000, BLOCK_FRAMES), "(target: 100,000)")
    time.sleep(SETTLE_S)
    print(f"{'The same bytes to a plain file':52}{plain_file(320_000):10,.0f} frames/s")
    show("Flat out, journal on disk, one frame a block", ours(30_000, 1))
    show("Flat out, Bluesky", bluesky(60_000))
    show("Stalls 5 s at 1 kHz", ours(8000, 1, 1000, stall_s=5), "(target: none lost)")
    show("Stalls 5 s at 1 kHz, Bluesky", bluesky(8000, 1000, stall_s=5))
    show("Stalls 30 s at 1 kHz", ours(32_000, 1, 1000, stall_s=30), "(target: none lost)")


if __name__ == "__main__":
    main()
