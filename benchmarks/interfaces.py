"""Each feature through each interface, from small inputs to large: cost must grow no faster.

    python -m benchmarks.interfaces [--parts lengths,shapes,formats,models] [--frames 1000000]

All data are simulated. Times are seconds by the clock, and a command's include its start-up. A
million frames need about 6 GB in the temporary folder.
"""

import argparse
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import ramanlive
from benchmarks.batch_support import FRAME_INTERVAL_S, simulated_scans, timed
from benchmarks.monitor import open_page
from inference.models.options import METHODS, PEAK_MODELS
from ramanlive.learning.simulated import dna_samples, spore_samples
from tests.formats import samples
from tests.models.support import save_npz
from tests.monitor.browser import chromium
from tests.support import Service

N_PARTICLES = 10
FORMATS = {
    "scan.wdf": samples.wdf,
    "scan.sif": lambda path, x, counts: samples.sif(path, counts),
    "scan.spc": samples.spc,
    "scan.npz": samples.npz,
    "nplab.h5": partial(samples.nplab, particles=[0]),
    "labspec.xml": lambda path, x, counts: samples.labspec_xml(
        path, x, counts, [("Time", "s", np.arange(len(counts)))]
    ),
    "labspec.txt": samples.labspec_text,
    "wire.txt": samples.wire_text,
    "solis.asc": samples.solis_text,
}


def command_s(*arguments):
    return timed(*arguments).wall_s


def call_s(work):
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def show(title, cells):
    texts = (cell if isinstance(cell, str) else f"{cell:,.{2 * (cell < 100)}f}" for cell in cells)
    print(f"{title:34}" + "".join(f"{text:>13}" for text in texts), flush=True)


def save_series(path, n_frames, n_points, lively=False):
    """One scan, made of ten particles' frames over and over."""
    axis, scans = simulated_scans(N_PARTICLES, n_points, lively)
    spectra = np.resize(np.concatenate(scans).astype(np.uint16), (n_frames, n_points))
    np.savez(path, x=axis.values, spectra=spectra, time_s=FRAME_INTERVAL_S * np.arange(n_frames))
    return path


def replayed(folder, path, *options):
    with Service(folder, "replay", path, "--speed", "max", *options) as service:
        summary = service.summary()
    assert summary["frames_lost"] == 0 and summary["frames_analysed"] == summary["frames_recorded"]
    return service.recording, summary["frames_per_s"]


def first_paint_s(folder, recording):
    started_s = time.perf_counter()
    with Service(folder, "view", recording) as service, chromium() as browser:
        open_page(browser, service)
        return time.perf_counter() - started_s


def costs_of_a_length(folder, n_frames, model):
    folder.mkdir()
    path = save_series(folder / "scan.npz", n_frames, 512)
    started_s = time.perf_counter()
    recording, _ = replayed(folder, path)
    costs = {
        "replay --speed max": time.perf_counter() - started_s,
        "view, to the first paint": first_paint_s(folder, recording),
        "info of the recording": command_s("info", recording),
        "analyze, with its report": command_s("analyze", path, "--out", folder / "results"),
        "predict": command_s("predict", model, path, "--out", folder / "calls.csv"),
        "export --results": command_s("export", recording, "--results", folder / "stored"),
    }
    for suffix in (".npz", ".h5", ".csv"):
        out = (folder / "export").with_suffix(suffix)
        costs[f"export to {suffix}"] = command_s("export", recording, out)
        out.unlink()
    costs |= {
        "read(recording).spectra": call_s(lambda: ramanlive.read(recording).spectra),
        "read(recording).results": call_s(lambda: ramanlive.read(recording).results.tracks),
        "analyze(path).tracks": call_s(lambda: ramanlive.analyze(path).tracks),
        "model.predict(path)": call_s(lambda: ramanlive.load_model(model).predict(path)),
    }
    shutil.rmtree(folder)
    return costs


def lengths(folder, most_frames):
    axis, scans = simulated_scans(3, 512)
    spectra = np.concatenate([scan[::50] for scan in scans])
    model = folder / "particles.model"
    ramanlive.train(spectra, "pls", x=axis.values, y=np.repeat(list("ABC"), 20)).save(model)
    costs_of_a_length(folder / "warm-up", 100, model)

    sizes = [100, most_frames // 100, most_frames // 10, most_frames]
    columns = [costs_of_a_length(folder / f"length {n}", n, model) for n in sizes]
    show("Seconds, for frames of 512 points", [*(f"{n:,}" for n in sizes), "last step"])
    for name in columns[0]:
        costs = [column[name] for column in columns]
        show(name, [*costs, f"{costs[-1] / costs[-2]:.1f} (10)"])


def shapes(folder, most_frames):
    n_frames = most_frames // 50
    ramanlive.analyze(save_series(folder / "warm-up.npz", 100, 512))
    show(f"Frames/s, of {n_frames:,}", ["replay", "analyze", "analyze()"])
    for n_points in (512, 1600, 4096):
        for name, lively in (("usual", False), ("crowded", True)):
            path = save_series(folder / "shape.npz", n_frames, n_points, lively)
            recording, live_rate = replayed(folder, path)
            shutil.rmtree(recording)
            costs = [
                command_s("analyze", path, "--out", folder / "shape", "--no-report"),
                call_s(lambda path=path: ramanlive.analyze(path).tracks),
            ]
            show(f"{n_points:,} points, {name}", [live_rate, *(n_frames / s for s in costs)])


def formats(folder, most_frames):
    sizes = (100, most_frames // 100)
    axis, scans = simulated_scans(N_PARTICLES, 512)
    show("Seconds, for 512 points", ["frames", "read()", "info", "export", "analyze", "replay"])
    for name, write in FORMATS.items():
        for n_frames in sizes:
            counts = np.resize(np.concatenate(scans).astype(int), (n_frames, len(axis)))
            path = write(folder / f"{n_frames} {name}", x=axis.values.round(3), counts=counts)
            costs = [
                call_s(lambda path=path: ramanlive.read(path).spectra),
                command_s("info", path),
                command_s("export", path, folder / "export.h5"),
                command_s("analyze", path, "--out", folder / "format", "--no-report"),
                call_s(partial(replayed, folder, path)),
            ]
            show(name, [f"{n_frames:,}", *costs])


def models(folder, most_frames):
    n_frames = most_frames // 100
    print(f"Trained on 300 spectra of 1,024 points; the last three are for {n_frames:,} frames")
    show("", ["train, s", "predict 1, s", "predict, /s", "predict(), /s", "live, /s"])
    for method in (*METHODS["classifier"], *PEAK_MODELS):
        task, scene = "classifier", spore_samples
        if method in PEAK_MODELS:
            task, scene = "regressor", dna_samples
        known = scene(3, 100, seed=2, lights=[0.05])
        data, model = save_npz(folder / "data.npz", known), folder / "trained.model"
        train_s = command_s("train", task, data, "--model", method, "--out", model)
        one, many = folder / "one.npz", folder / "many.npz"
        spectra = np.resize(known.spectra, (n_frames, len(known.axis)))
        np.savez(one, x=known.axis.values, spectra=spectra[:1])
        np.savez(many, x=known.axis.values, spectra=spectra)
        one_s, many_s = (
            command_s("predict", model, path, "--out", folder / "calls.csv") for path in (one, many)
        )
        python_s = call_s(partial(ramanlive.load_model(model).predict, many))
        settings = folder / "live.toml"
        settings.write_text(
            f"[tracking]\nenabled = false\n[[models]]\nname = 'm'\npath = '{model.name}'\n"
        )
        _, live_rate = replayed(folder, many, "--settings", settings)
        show(method, [train_s, one_s, n_frames / many_s, n_frames / python_s, live_rate])


def main():
    parts = {part.__name__: part for part in (lengths, shapes, formats, models)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--frames", type=int, default=1_000_000, help="scales every size")
    arguments = parser.parse_args()
    for name in arguments.parts.split(","):
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), arguments.frames)
        print()


if __name__ == "__main__":
    main()
