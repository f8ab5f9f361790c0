"""What models, bands and users' steps gave for each frame."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from acquisition.arrays import Array
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.tables import WRITTEN_IF_ANY
from ramanlive.report.plots.parts import box

_MOST_POINTS = 2000
_MOST_TRACES = 8
_PANEL_IN = 1.4


@dataclass
class Traces:
    stride: int
    # By column: (frame, value) rows of every `stride`-th frame.
    numbers: dict[str, list[Array]] = field(default_factory=dict)
    # By classifier: how often it gave each answer, over all frames.
    calls: dict[str, Counter[str]] = field(default_factory=dict)

    @property
    def size_in(self) -> tuple[float, float]:
        return 11.0, 0.5 + len(self.numbers) * (_PANEL_IN + 0.35)


def traces_of(analysed: Analysed) -> Traces:
    settings, tables = analysed.settings, analysed.tables
    traces = Traces(max(1, math.ceil(tables.total("n_frames") / _MOST_POINTS)))
    named = {f"{model.name}_prediction": model.name for model in settings.models}
    named |= {f"{band.name}_value": band.name for band in settings.bands}
    of_steps = tuple(f"{step.name}_" for step in settings.steps)
    for rows in (rows for s in tables.scans for t in WRITTEN_IF_ANY for rows in s.chunks(t)):
        for column, values in rows.items():
            name = named.get(column, column if column.startswith(of_steps) else None)
            if name and values.dtype.kind == "U":
                calls = np.where(rows[f"{name}_unknown"], "unknown", values)
                traces.calls.setdefault(name, Counter()).update(calls.tolist())
            elif name and (name in traces.numbers or len(traces.numbers) < _MOST_TRACES):
                points = np.column_stack([rows["frame"], values])
                traces.numbers.setdefault(name, []).append(
                    points[points[:, 0] % traces.stride == 0]
                )
    return traces


def draw_traces(figure: Figure, traces: Traces) -> None:
    lowest = None
    for row, (name, chunks) in enumerate(reversed(traces.numbers.items())):
        place = box(figure, 0.75, 0.55 + row * (_PANEL_IN + 0.35), 9.9, _PANEL_IN)
        axes = figure.add_axes(place, title=name, sharex=lowest, xlabel="" if row else "Frame")
        frames, values = np.concatenate(chunks).T
        axes.plot(frames, values, ".-" if len(frames) <= 100 else "-", linewidth=0.8)
        axes.tick_params(labelbottom=not row)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(3))
        lowest = lowest or axes
