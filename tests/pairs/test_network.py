import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from acquisition.errors import UserError
from inference.correlation.correlator import model_files, warm_up
from inference.correlation.examples import make_example
from inference.correlation.network import SHIPPED
from inference.correlation.results import LABELS
from inference.correlation.settings import CorrelationSettings
from inference.correlation.storage import load_network
from inference.correlation.traces import to_traces
from tests.pairs.streams import label, moving_lines, to_peaks

STORED = Path(__file__).parents[1] / "fixtures" / "v1" / "correlation"


def test_the_live_graphs_give_what_the_trained_network_gives():
    peaks = to_peaks(moving_lines(0, [1, -1, 0, 1], 130, noise_cm1=6))
    example = make_example(to_traces(peaks, np.arange(4), 0, 130), np.zeros((4, 4)))
    inputs = (torch.tensor(a).float()[None] for a in (example.described, example.pearson))
    outputs = load_network(SHIPPED)(*inputs)
    for method, logits in zip(("siamese", "combined"), outputs, strict=True):
        pairs = label(peaks, method=method)
        assert len(pairs) == 6
        for (a, b, _), pair in pairs.items():
            expected = logits[0, a, b].softmax(dim=-1)[LABELS.index(pair.label)].item()
            assert pair.confidence == pytest.approx(expected, abs=5e-3)


def test_a_stored_model_of_version_1_still_runs_and_can_be_tuned():
    pairs = label(to_peaks(moving_lines(0, [1, -1, 0], 100, noise_cm1=2)), model=STORED)
    assert [pair.label for pair in pairs.values()] == ["anticorrelated", *["uncorrelated"] * 2]
    assert [pair.confidence for pair in pairs.values()] == pytest.approx(
        [0.9978, 0.9841, 0.991], abs=1e-3
    )
    assert sum(weights.numel() for weights in load_network(STORED).parameters()) == 7744
    assert set(model_files(CorrelationSettings(model=STORED))) == set(STORED.iterdir())


def make_newer(folder):
    card = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(card | {"version": 2}))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (make_newer, "Upgrade ramanlive"),
        (lambda folder: (folder / "head.onnx").unlink(), "is not a correlation model"),
        (lambda folder: shutil.copy(folder / "arm.onnx", folder / "head.onnx"), "is damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused_before_the_run(tmp_path, spoil, message):
    settings = CorrelationSettings(model=shutil.copytree(STORED, tmp_path / "model"))
    warm_up(settings)
    spoil(settings.model)
    with pytest.raises(UserError, match=message):
        warm_up(settings)
