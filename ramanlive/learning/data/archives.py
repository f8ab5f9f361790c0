"""An .npz with `x`, `spectra` and `y`, and perhaps `group` and `fold`."""

from pathlib import Path

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.npz import Archive, open_archive
from acquisition.formats.reader import open_file
from acquisition.items import Scan
from ramanlive.learning.data.rows import (
    DataOptions,
    Row,
    Rows,
    as_text,
    batch_column,
    frames_of,
    label_column,
)


def read_archive(path: Path, options: DataOptions) -> Rows:
    frames = list(frames_of(open_file(path, options.read)))
    with open_archive(path) as archive:
        columns = _columns(archive, options)
    if options.target is None and not columns.keys() & {"y", "label", "labels"}:
        raise UserError(
            f"{path} has no `y`. Save one label or value for each spectrum under that name, or "
            "give --target with the name of another array."
        )
    names = list(columns)
    target = "y" if "y" in names and not options.target else label_column(path, names, options)
    rows = rows_with_columns(str(path), frames, columns, target, batch_column(path, names, options))
    return Rows(rows, [path], target)


def rows_with_columns(
    name: str,
    frames: list[tuple[Scan, Array]],
    columns: dict[str, Array],
    target: str,
    batch: str | None,
) -> list[Row]:
    """`columns` are arrays with a value for each frame. Rows count from 0, as in NumPy."""
    for key, values in columns.items():
        if values.size != len(frames):
            raise UserError(
                f"{name}: `{key}` has shape {values.shape}, but there are {len(frames)} spectra. "
                "Give one value for each."
            )

    def cell(key: str, index: int) -> str:
        if not (text := as_text(columns[key].flat[index])):
            raise UserError(
                f"{name}, row {index}: `{key}` is empty or NaN. Fill it in, or leave the row out."
            )
        return text

    return [
        Row(
            f"{name}, row {index}",
            scan,
            counts,
            cell(target, index),
            batch=batch and cell(batch, index),
            fold=cell("fold", index) if "fold" in columns else None,
        )
        for index, (scan, counts) in enumerate(frames)
    ]


def _columns(archive: Archive, options: DataOptions) -> dict[str, Array]:
    """The arrays that may hold labels, batches or folds. Others are never loaded."""
    wanted = {"y", "label", "labels", "group", "batch", "fold", options.target, options.group}
    columns = {name: archive[name] for name in sorted(archive.names) if name in wanted}
    if options.target and {"y_all", "y_names"} <= archive.names:
        columns |= dict(zip(map(as_text, archive["y_names"]), archive["y_all"].T, strict=False))
    return columns
