"""Speed of preprocessing beside RamanSPy, and of training, live prediction and live learning.

    python -m benchmarks.preprocessing [--spectra N] [--all-models]

The spectra are simulated spores of 1,024 points. All but the training keeps to one thread.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import ramanspy
from threadpoolctl import threadpool_limits

from acquisition.items import Frames, Scan
from inference.models.live import LiveModel
from inference.models.options import METHODS, TrainOptions
from inference.models.settings import ModelSettings
from inference.models.storage import save_model
from inference.models.training.fit import fit_model
from inference.preprocessing.despike import despike
from inference.preprocessing.recipe import Recipe
from inference.screening import screen
from ramanlive.learning.simulated import spore_samples
from simulators.scenes.spores import SporeScene

DIM = [0.05]  # noisy spectra make auto keep its largest blend


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def preprocessing(n_spectra):
    scene = SporeScene(frames_per_sample=1)
    spectra, steps = scene.frames(n_spectra), ramanspy.preprocessing
    recipe = Recipe(baseline="airpls", savgol_points=5, normalise="min-max")
    peer = steps.Pipeline(
        [
            steps.despike.WhitakerHayes(),
            steps.baseline.AIRPLS(lam=1e6),
            steps.denoise.SavGol(window_length=5, polyorder=2),
            steps.normalise.MinMax(),
        ]
    )
    container = ramanspy.SpectralContainer(spectra.astype(float), scene.axis.values)
    ours_ms, peer_ms = (
        1e3 * min(seconds(work) for _ in range(3)) / n_spectra
        for work in (lambda: recipe.apply(despike(spectra)), lambda: peer.apply(container))
    )
    print(
        f"Despike, airPLS, smooth, normalise: {ours_ms:.3f} ms a spectrum, RamanSPy "
        f"{peer_ms:.3f} ms: {peer_ms / ours_ms:.1f} times (target 5)"
    )


def training(samples, n_batches):
    samples = replace(samples, groups=samples.groups % n_batches)
    start = time.perf_counter()
    model = fit_model("auto", samples, TrainOptions()).model
    elapsed_s = time.perf_counter() - start
    print(f"auto on {len(samples):,} spectra in {n_batches} batches: {elapsed_s:.1f} s (target 30)")
    return model


def live(model, samples):
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        save_model(model, Path(folder) / "model")
        running = LiveModel(ModelSettings(name="m", path=Path(folder) / "model"), Path(folder))
        scan = Scan(samples.axis)
        running.start(scan)
        blocks = [screen(Frames(row[None], np.zeros(1)), scan, 0) for row in samples.spectra[:300]]

        def predict_ms():
            return 1e3 * np.median([seconds(lambda b=b: running.process(b)) for b in blocks])

        before_ms = predict_ms()
        learn_s = max(
            seconds(lambda row=row: running.learn("new", row, samples.axis))
            for row in samples.spectra[:50]
        )
        print(
            f"{model.method}: one live prediction {before_ms:.2f} ms, and {predict_ms():.2f} ms "
            f"after 50 labels (target 1); slowest refit and save {learn_s:.2f} s (target 1)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectra", type=int, default=1000)
    parser.add_argument("--all-models", action="store_true", help="time the other classifiers live")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        preprocessing(arguments.spectra)
    samples = spore_samples(10, arguments.spectra // 10, seed=1, lights=DIM)
    training(samples, n_batches=2)
    live(training(samples, n_batches=10), samples)
    for method in METHODS["classifier"][1:] if arguments.all_models else ():
        live(fit_model(method, samples, TrainOptions(epochs=2)).model, samples)


if __name__ == "__main__":
    main()
