"""The whole service on the Andor twin, recording on: throughput, latency and CPU, beside peers."""

import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.batch_support import simulated_scans
from benchmarks.peers import bluesky, ramanspy_ms
from tests.support import Service

CAMERA_TOP_HZ = 650


def run(folder, *arguments):
    with Service(folder, *arguments) as service:
        summary = service.summary()
    assert summary["frames_analysed"] == summary["frames_recorded"]
    shutil.rmtree(service.recording)
    return summary


def show(title, summary, target=""):
    lost = f"{summary['frames_lost']} lost"
    print(f"{title:44}{summary['frames_per_s']:10,.0f} frames/s  {lost:10}{target}")


def at_27_hz(folder, n_frames=1080):
    """The summary, and the share of one core that all four processes take."""
    with Service(folder, "demo", "--frames", n_frames) as service:
        service.wait_for_frames(54)
        processes = [service.process, *service.children()]
        for process in processes:
            process.cpu_percent()
        time.sleep((n_frames - 150) / 27)
        cpu_percent = sum(process.cpu_percent() for process in processes)
        return service.summary(), cpu_percent


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(folder, "demo", "--rate", "max", "--frames", 100)  # compiles the kernels
        flat_out = run(folder, "demo", "--rate", "max", "--frames", 100_000)
        show("demo --rate max", flat_out, "(target: 6,500)")
        for rate_hz in (2000, CAMERA_TOP_HZ):
            summary = run(folder, "demo", "--rate", rate_hz, "--frames", 10 * rate_hz)
            show(
                f"demo --rate {rate_hz}", summary, f"median latency {summary['latency_p50_ms']} ms"
            )
        for scene in ("spores", "dna"):
            summary = run(folder, "demo", "--scene", scene, "--rate", "max", "--frames", 20_000)
            show(f"demo --scene {scene} --rate max", summary)
        summary, cpu_percent = at_27_hz(folder)

    axis, (spectra,) = simulated_scans(1)
    peer_hz = 1000 / ramanspy_ms(axis.values, spectra)
    ratio = flat_out["frames_per_s"] / peer_hz
    print(f"{'RamanSPy, one spectrum at a time':44}{peer_hz:10,.0f} frames/s  ours is {ratio:.1f}x")
    hop_ms = bluesky(300, rate_hz=27).median_latency_ms
    pipeline_ms = ramanspy_ms(axis.values, spectra[:300], rate_hz=27)
    print(
        f"Latency at 27 Hz: median {summary['latency_p50_ms']:.2f} ms (target: "
        f"{(hop_ms + pipeline_ms) / 2:.2f}, half of Bluesky's {hop_ms:.2f} plus RamanSPy's "
        f"{pipeline_ms:.2f}); p99 {summary['latency_p99_ms']:.2f} ms (target: 5)"
    )
    print(f"CPU at 27 Hz: {cpu_percent:.1f}% of one core (target: 10)")


if __name__ == "__main__":
    main()
