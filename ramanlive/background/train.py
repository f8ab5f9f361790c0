"""Trains the autoencoder: on a user's scans, or from nothing as the shipped one was."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.executor import finished, open_executor
from inference.background.autoencoder import N_CHANNELS, SHIPPED, write_card
from inference.background.examples import (
    EXAMPLE_LENGTH,
    QuietRun,
    measured_example,
    simulated_example,
)
from inference.background.reference import Reference, make_reference
from inference.background.scale import line_width_px
from ramanlive.background.quiet import QuietScan
from simulators.scenes.picocavity.particle import BPT, typical_spectrum
from simulators.scenes.picocavity.practice import practice_scan

TASK_EXAMPLES = 50
EXAMPLES_SHARE = 0.4  # of the time, for the progress bar

# The seeds of some examples, and the quiet run that they are made on, if any.
type _Task = tuple[range, QuietRun | None]


@dataclass(frozen=True)
class Schedule:
    n_steps: int
    batch_size: int
    n_passes: int  # over the examples
    learning_rate: float


FINE_TUNING = Schedule(n_steps=1200, batch_size=16, n_passes=4, learning_rate=3e-4)
FROM_NOTHING = Schedule(n_steps=20_000, batch_size=16, n_passes=10, learning_rate=4e-3)


def train_on_scans(
    scans: Sequence[QuietScan],
    out: Path,
    schedule: Schedule,
    jobs: int | None,
    advance: Callable[[float], None],
) -> int:
    """Returns how many scans show the model's molecule. The advances add up to 1.

    Half the examples stay simulated, so that a few particles cannot make the network forget.
    """
    means = [(scan.axis, scan.counts.mean(axis=0, dtype=np.float64)) for scan in scans]
    reference = make_reference(means)
    runs = [
        QuietRun(scan.counts, line_width_px(scan.axis), reference.match(*mean))
        for scan, mean in zip(scans, means, strict=True)
    ]
    tasks = [
        (seeds, None if index % 2 else runs[index // 2 % len(runs)])
        for index, seeds in enumerate(_seeds(schedule, 2 * len(runs)))
    ]
    trained_on = f"simulation, and the quiet frames of {len(scans)} scans"
    _train(tasks, SHIPPED, schedule, jobs, advance, out, reference, trained_on)
    return sum(run.bands is not None for run in runs)


def train_on_simulation(
    out: Path, schedule: Schedule, jobs: int | None, advance: Callable[[float], None]
) -> None:
    axis = Axis(np.arange(250.0, 1802, 2), "cm-1")
    reference = make_reference([(axis, typical_spectrum(BPT, axis.values))])
    tasks = [(seeds, None) for seeds in _seeds(schedule, 1)]
    _train(tasks, None, schedule, jobs, advance, out, reference, "simulation")


def _seeds(schedule: Schedule, fewest_tasks: int) -> list[range]:
    n_examples = -(-schedule.n_steps * schedule.batch_size // schedule.n_passes)
    size = min(TASK_EXAMPLES, -(-n_examples // fewest_tasks))
    return [range(first, first + size) for first in range(0, n_examples, size)]


def _make_examples(task: _Task) -> Array:
    seeds, run = task
    if run is None:
        return np.stack([simulated_example(practice_scan, seed) for seed in seeds])
    return np.stack([measured_example(practice_scan, run, seed) for seed in seeds])


def _train(
    tasks: Sequence[_Task],
    start_from: Path | None,
    schedule: Schedule,
    jobs: int | None,
    advance: Callable[[float], None],
    out: Path,
    reference: Reference,
    trained_on: str,
) -> None:
    examples = np.empty((tasks[-1][0].stop, N_CHANNELS + 1, EXAMPLE_LENGTH), np.float16)
    with open_executor(jobs) as executor:
        for (seeds, _), future in finished(executor, _make_examples, tasks):
            examples[seeds.start : seeds.stop] = future.result()
            advance(EXAMPLES_SHARE / len(tasks))

    from inference.background import training  # here, so that the workers need not import torch

    network = training.new_network(start_from)
    step_done = partial(advance, (1 - EXAMPLES_SHARE) / schedule.n_steps)
    training.fit(
        network, examples, schedule.n_steps, schedule.batch_size, schedule.learning_rate, step_done
    )
    out.mkdir(exist_ok=True)
    training.save_network(network, out)
    write_card(out, reference, trained_on)
