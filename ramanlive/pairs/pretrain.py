"""`train correlation --synthetic`: how the shipped network is made."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np

from acquisition.executor import finished, open_executor
from inference.correlation.examples import Example, n_labelled
from inference.correlation.network import Card
from ramanlive.pairs.synthetic import drawn_examples, tracked_examples

STEPS = 8000
# A task makes this many examples of each kind, in a few seconds.
N_DRAWN, N_TRACKED = 300, 50
STEPS_PER_TASK = 130
MAX_TASKS = 200


def pretrain(
    out: Path, n_steps: int, seed: int, jobs: int | None, advance: Callable[..., None]
) -> Card:
    """Train from nothing. A twentieth of the events are held out."""
    import torch

    from inference.correlation import storage, training
    from inference.correlation.siamese import SiameseNetwork

    tasks = [(seed, task) for task in range(min(-(-n_steps // STEPS_PER_TASK), MAX_TASKS))]
    task_steps = STEPS_PER_TASK // 2  # about what one takes, for the progress bar
    advance(0, n_steps + len(tasks) * task_steps)
    made = {}
    with open_executor(jobs) as executor:
        for task, future in finished(executor, _make_examples, tasks):
            made[task] = future.result()
            advance(task_steps)
    examples = [example for task in tasks for example in made[task]]
    held_out = examples[::20]
    del examples[::20]

    torch.manual_seed(seed)
    network = SiameseNetwork()
    schedule = training.Schedule(n_steps, learning_rate=6e-3, batch_windows=256)
    training.fit(network, examples, schedule, np.random.default_rng(seed), advance)
    card = Card(
        trained_on="synthetic tracks and simulated scans",
        n_pairs=n_labelled(examples),
        n_steps=n_steps,
        seed=seed,
        held_out_accuracy=round(float(training.hits(network, held_out).mean()), 4),
    )
    storage.save_network(network, card, out)
    return card


def _make_examples(seed: tuple[int, int]) -> list[Example]:
    rng = np.random.default_rng(seed)
    return [*islice(drawn_examples(rng), N_DRAWN), *islice(tracked_examples(rng), N_TRACKED)]
