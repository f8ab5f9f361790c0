"""Results as pandas tables and matplotlib figures. Each is made when it is first asked for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.wording import counted
from ramanlive.batch import folders
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.columns import Table
from ramanlive.batch.tables import SCAN_COLUMNS, ScanResults

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from ramanlive.batch.events import InputScan


class Analysis:
    """The results for one file or array. The tables are those that `ramanlive analyze` writes."""

    def __init__(self, analysed: Analysed, path: Path | None = None) -> None:
        self._analysed, self._tables = analysed, analysed.tables
        self.path = path

    def __repr__(self) -> str:
        counts = (counted(self._tables.total(f"n_{n}s"), n) for n in ("frame", "event", "track"))
        return f"<Analysis of {self._analysed.name}: {', '.join(counts)}>"

    @property
    def notices(self) -> list[str]:
        """What the command line would tell you, such as why nothing was tracked."""
        return self._analysed.notices

    @cached_property
    def scans(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(self._tables.scan_rows(), columns=SCAN_COLUMNS)

    @cached_property
    def tracks(self) -> "DataFrame":
        return self._table("tracks")

    @cached_property
    def events(self) -> "DataFrame":
        events = self._table("events")
        return events.astype({"configuration": "Int64"}) if "configuration" in events else events

    @cached_property
    def correlations(self) -> "DataFrame":
        return self._table("correlations")

    @cached_property
    def predictions(self) -> "DataFrame":
        return self._table("predictions")

    @cached_property
    def bands(self) -> "DataFrame":
        return self._table("bands")

    @cached_property
    def steps(self) -> "DataFrame":
        return self._table("steps")

    def residual(self, scan: int | None = None, start: int = 0, stop: int | None = None) -> Array:
        """A tracked scan's counts less the background, (frames, points), to about three digits.

        By default, of the scan with most events. `start` and `stop` count frames in the scan.
        """
        summary = self._scan(scan).summary
        if summary.tracked_axis is None:
            why = f"Scan {summary.scan} was not tracked, so it has no fitted background."
            raise UserError(" ".join([why, *self.notices]))
        return self._analysed.residual(summary, range(summary.n_frames)[start:stop])

    def event_spectrum(self, event: int, scan: int | None = None) -> tuple[Array, Array]:
        """The axis, and the event's mean spectrum less the background."""
        results = self._scan(scan, event)
        for chunk in results.chunks("event_spectra"):
            if event in chunk["event"] and results.summary.tracked_axis:
                spectrum = chunk["spectrum"][chunk["event"] == event][0]
                return results.summary.tracked_axis.values.copy(), spectrum
        raise UserError(f"Scan {results.summary.scan} has no event {event}. See `.events`.")

    def plot(self, scan: int | None = None) -> "Figure":
        """A scan's raw and residual waterfall with tracks; by default the one with most events."""
        from ramanlive.report.plots.scan import draw_scan, scan_size_in

        results = self._scan(scan)
        if not results.summary.n_frames:
            raise UserError(f"Scan {results.summary.scan} has no frames to plot.")
        waterfall = self._analysed.waterfall(results)
        with _new_figure(scan_size_in(results)) as figure:
            draw_scan(figure, results, waterfall)
        return figure

    def plot_event(
        self, event: int | None = None, scan: int | None = None, tracks: Sequence[int] | None = None
    ) -> "Figure":
        """Two or three tracks against each other; by default the strongest of a long event."""
        from ramanlive.report.plots.event import EVENT_SIZE_IN, best_event, draw_event, trajectory

        if tracks is not None and (event is None or len(tracks) not in (2, 3)):
            raise UserError("`tracks` takes two or three tracks of the `event` that you name.")
        if event is None:
            scans = [each for each in self._tracked() if scan in (None, each.results.summary.scan)]
            best = best_event(scans)
            path = best and best[1]
        else:
            path = trajectory(self._scan(scan, event), event, tracks)
        if path is None:
            raise UserError("No such tracks share enough frames to plot. See `.tracks`.")
        with _new_figure(EVENT_SIZE_IN) as figure:
            draw_event(figure, path)
        return figure

    def plot_lifetimes(self) -> "Figure":
        """How long events last, and how fast they form."""
        from ramanlive.batch.events import kinetics
        from ramanlive.report.plots.archive import KINETICS_SIZE_IN, draw_kinetics

        found = kinetics(self._tracked())
        with _new_figure(KINETICS_SIZE_IN) as figure:
            draw_kinetics(figure, found)
        return figure

    def plot_configurations(self) -> "Figure":
        from ramanlive.batch.events import configurations, in_commonest_unit
        from ramanlive.report.plots.archive import configurations_size_in, draw_configurations

        found = configurations(in_commonest_unit(self._tracked()))
        if found is None:
            raise UserError("No event has a spectrum with lines, so there are no configurations.")
        with _new_figure(configurations_size_in(found)) as figure:
            draw_configurations(figure, found)
        return figure

    def plot_correlations(self, modes: str | PathLike[str] | None = None) -> "Figure":
        """The correlation matrix over positions, or collapsed onto a table of modes."""
        from inference.correlation.modes import read_modes
        from ramanlive.batch.events import correlation_matrix, in_commonest_unit
        from ramanlive.report.plots.archive import MATRIX_SIZE_IN, draw_matrix, draw_modes

        scans = in_commonest_unit(self._tracked())
        matrix = correlation_matrix(
            scans, None if modes is None else read_modes(Path(modes).expanduser())
        )
        if not matrix.n_pairs.any():
            raise UserError("No pair of tracks falls in the matrix. See `.correlations`.")
        with _new_figure(MATRIX_SIZE_IN) as figure:
            if modes is None:
                draw_matrix(figure, matrix, scans[0].axis.unit)
            else:
                draw_modes(figure, matrix)
        return figure

    def save(self, folder: str | PathLike[str], report: bool = True) -> None:
        """Write the tables as CSV files in `folder`, and report.html."""
        out = Path(folder).expanduser().resolve()
        folders.prepare(out, [self.path] if self.path else [], report, tables=True)
        self._tables.write_csv(out)
        if report:
            from ramanlive.report.analysis import write_report

            write_report([self._analysed], out)

    def _table(self, table: Table) -> "DataFrame":
        from pandas import DataFrame, concat

        header, *chunks = self._tables.chunks(table)
        return concat([DataFrame(chunk) for chunk in chunks or [header]], ignore_index=True)

    def _tracked(self) -> "list[InputScan]":
        from ramanlive.batch.events import scans_of, tracked

        if not self._tables.total("n_events"):
            raise UserError(" ".join(["There are no events to plot.", *self.notices]))
        return tracked(scans_of([self._analysed]))

    def _scan(self, number: int | None, event: int | None = None) -> ScanResults:
        scans = self._tables.scans
        if number is None and event is not None and sum(s.summary.n_events > 0 for s in scans) > 1:
            raise UserError(f"Events count from 0 in each scan. Give the `scan` of event {event}.")
        chosen = [scan for scan in scans if number in (None, scan.summary.scan)]
        if not chosen:
            raise UserError(f"There is no scan {number or 0}. See `.scans`.")
        return max(chosen, key=lambda scan: scan.interest)


@contextmanager
def _new_figure(size_in: tuple[float, float]) -> Iterator["Figure"]:
    """Through pyplot, so that a notebook or `plt.show()` shows it."""
    from matplotlib import pyplot

    from ramanlive.report.style import figure_style

    # A notebook turns on its display at the first figure. Leaving the style would turn it off.
    figure = pyplot.figure(figsize=size_in, layout="none")
    with figure_style():
        yield figure
