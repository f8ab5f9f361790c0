"""`train correlation LABELS...`: fine-tuning on the user's own pairs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from inference.correlation.examples import LabelledPair
from inference.correlation.fine_tuning import Validation, fine_tune
from inference.correlation.network import Card, read_card
from inference.correlation.storage import load_network, save_network
from inference.torch_device import one_thread
from ramanlive.pairs.synthetic import drawn_examples

STEPS = 150


def tune(
    pairs: Sequence[LabelledPair],
    start: Path,
    out: Path,
    n_folds: int,
    n_steps: int,
    seed: int,
    advance: Callable[..., None],
) -> Validation:
    rng = np.random.default_rng(seed)
    with one_thread():
        network, validation = fine_tune(
            load_network(start), pairs, drawn_examples(rng), n_folds, n_steps, rng, advance
        )
    card = Card(
        trained_on=f"{read_card(start).trained_on}, then labelled pairs",
        n_pairs=len(pairs),
        n_steps=n_steps,
        seed=seed,
        held_out_accuracy=validation.accuracy_after,
    )
    save_network(network, card, out)
    return validation
