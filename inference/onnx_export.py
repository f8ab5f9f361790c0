"""Saves a torch module as ONNX, and reads its weights back for further training."""

import warnings
from pathlib import Path

import onnx
import torch


def export_onnx(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    outputs: list[str],
    free_axes: dict[str, list[int]],
    path: Path,
) -> None:
    """`inputs` are examples by name. `free_axes` lists the axes whose length may vary."""
    # The tracing exporter needs no further package, and keeps the weights' names.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=free_axes,
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """The exported module's state, by the names that it had in torch."""
    graph = onnx.load_from_string(path.read_bytes()).graph
    return {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
