"""A Kolmogorov-Arnold layer (Liu et al., arXiv:2404.19756): a learnt function on every edge."""

import torch
from torch import Tensor, nn

GRID_INTERVALS = 5
GRID_REACH = 2.0  # the grid spans this many standard deviations of the input, each way


def b_splines(x: Tensor, order: int) -> Tensor:
    """The Cox-de Boor recursion on a uniform grid: (..., GRID_INTERVALS + order) basis values.

    As in the KAN literature, `order` is the polynomial degree.
    """
    knots = torch.arange(GRID_INTERVALS + 2 * order, dtype=x.dtype, device=x.device) - order
    past_knot = ((x + GRID_REACH) * (GRID_INTERVALS / (2 * GRID_REACH)))[..., None] - knots
    bases = ((past_knot >= 0) & (past_knot < 1)).to(x.dtype)
    for degree in range(1, order + 1):
        past_knot = past_knot[..., :-1]
        rising, falling = past_knot * bases[..., :-1], (degree + 1 - past_knot) * bases[..., 1:]
        bases = (rising + falling) / degree
    return bases


class KanLayer(nn.Module):
    """Each edge computes w_b silu(x) + w_s spline(x), and each output sums its edges."""

    def __init__(self, n_inputs: int, n_outputs: int, order: int) -> None:
        super().__init__()
        self._order = order
        self.onto_grid = nn.LayerNorm(n_inputs)
        self.base = nn.Linear(n_inputs, n_outputs)
        self.spline_weights = nn.Parameter(torch.ones(n_outputs, n_inputs, 1))
        shape = n_outputs, n_inputs, GRID_INTERVALS + order
        self.coefficients = nn.Parameter(torch.randn(shape) * 0.1 / n_inputs**0.5)

    def forward(self, x: Tensor) -> Tensor:
        x = self.onto_grid(x)
        splines = (self.spline_weights * self.coefficients).flatten(1)
        bases = b_splines(x, self._order).flatten(1)
        output: Tensor = self.base(nn.functional.silu(x)) + bases @ splines.T
        return output
