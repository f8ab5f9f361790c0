"""A report as one HTML file that needs nothing else. All text is escaped.

page = Page("Validation", "glucose.npz")
page.numbers({"Spectra": "270", "RMSE": "1.9 g/L"})
page.heading("Predictions")
with page.figure("predictions", "Held-out predictions against the reference.") as figure:
    figure.subplots().plot(reference, predicted, ".")
page.write(Path("report.html"))
"""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import jinja2
from matplotlib.figure import Figure

from ramanlive.report.style import figure_style

FULL_WIDTH_IN = 11.0  # two figures of half this width stand side by side
_SCREEN_DPI = 100  # of the images in a figure; its lines and text stay sharp at any size
_PRINT_DPI = 300


@dataclass(frozen=True)
class FigureFiles:
    """Where to save each figure as a file of its own, as well."""

    folder: Path
    format: Literal["svg", "png"]


class Page:
    """Parts appear in the order in which they are added."""

    def __init__(self, title: str, subtitle: str = "", files: FigureFiles | None = None) -> None:
        self._title = title
        self._subtitle = subtitle
        self._files = files
        self._parts: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        """Open a section, which is also listed at the top of the page."""
        self._parts.append({"kind": "heading", "text": text})

    def subheading(self, text: str) -> None:
        self._parts.append({"kind": "subheading", "text": text})

    def text(self, text: str) -> None:
        self._parts.append({"kind": "text", "text": text})

    def notice(self, text: str) -> None:
        """A sentence that the reader must not miss."""
        self._parts.append({"kind": "notice", "text": text})

    def numbers(self, value_by_name: Mapping[str, str]) -> None:
        """A row of headline figures."""
        self._parts.append({"kind": "numbers", "numbers": dict(value_by_name)})

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Numbers are rounded and set to the right. None and NaN are shown as a dash."""
        rows = list(rows)
        numeric = [not any(isinstance(row[i], str) for row in rows) for i in range(len(columns))]
        cells = [[_cell(value) for value in row] for row in rows]
        self._parts.append({"kind": "table", "columns": columns, "numeric": numeric, "rows": cells})

    @contextmanager
    def figure(
        self,
        name: str,
        caption: str,
        size_in: tuple[float, float] = (FULL_WIDTH_IN, 4.0),
        layout: Literal["constrained", "none"] = "constrained",
    ) -> Iterator[Figure]:
        """An empty figure to draw in. `name` is the stem of the file that it is saved as.

        A figure that places its own axes, with `layout="none"`, is drawn in half the time.
        """
        svg = io.BytesIO()
        with figure_style():
            figure = Figure(size_in, layout=None if layout == "none" else layout)
            yield figure
            figure.savefig(svg, format="svg", dpi=_SCREEN_DPI, metadata={"Date": None})
            if self._files is not None:
                self._files.folder.mkdir(parents=True, exist_ok=True)
                path = self._files.folder / f"{name}.{self._files.format}"
                figure.savefig(path, dpi=_PRINT_DPI)
        self._parts.append(
            {
                "kind": "figure",
                "name": name,
                "caption": caption,
                "wide": size_in[0] > FULL_WIDTH_IN / 2,
                "svg": base64.b64encode(svg.getvalue()).decode("ascii"),
            }
        )

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template("page.html").render(
            title=self._title, subtitle=self._subtitle, parts=self._parts
        )

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.html(), encoding="utf-8", errors="replace")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return "\N{EN DASH}"
    if isinstance(value, Integral) or abs(value) >= 10_000:
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 100 else f"{value:.4g}"
