"""The files that `predict` writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from acquisition.export.csv import open_csv
from acquisition.export.output import claim_output, replacing
from acquisition.stored import SpectraFile
from inference.models.model import Model
from ramanlive.learning.prediction import Columns, predict_blocks

MOST_CALLS_TOLD = 10


@dataclass
class Written:
    out: Path
    n_spectra: int = 0
    n_unknown: int = 0
    image: Path | None = None
    first_calls: list[str] = field(default_factory=list)  # in words


def write_predictions(
    model: Model, files: Sequence[SpectraFile], out: Path, advance: Callable[[int], None]
) -> Written:
    """Writes the CSV file, and for the first map an image beside it."""
    blocks = predict_blocks(model, *files)
    first, written = next(blocks), Written(out)
    maps = (
        (file.path, index, stored.scan.coordinate_names)
        for file in files
        for index, stored in enumerate(file.scans)
        if stored.scan.kind == "map" and stored.n_frames
    )
    path_of_map, scan_of_map, places = next(maps, (Path(), None, ()))
    if places:
        from ramanlive.learning.map_image import is_map_image

        written.image = out.with_suffix(".png" if out.suffix != ".png" else ".map.png")
        claim_output(written.image, [file.path for file in files], is_map_image)

    kept: list[Columns] = []
    with replacing(out) as draft, open_csv(draft, first) as writer:
        for block in chain([first], blocks):
            writer.write_columns(list(block.values()))
            rows = range(min(len(block["frame"]), MOST_CALLS_TOLD - len(written.first_calls)))
            written.first_calls += [_in_words(block, row) for row in rows]
            written.n_spectra += len(block["frame"])
            written.n_unknown += int(block["unknown"].sum())
            is_in_file = "file" not in block or block["file"][0] == str(path_of_map)
            if places and is_in_file and block["scan"][0] == scan_of_map:
                kept.append({name: block[name] for name in ("prediction", "unknown", *places)})
            advance(len(block["frame"]))
    if written.image:
        from ramanlive.learning.map_image import draw_map

        columns = {name: np.concatenate([block[name] for block in kept]) for name in kept[0]}
        with replacing(written.image) as draft:
            positions = {name: columns[name] for name in places}
            draw_map(model, positions, columns, path_of_map.name, draft)
    return written


def _in_words(block: Columns, row: int) -> str:
    call = {column: values[row] for column, values in block.items()}
    if "confidence" in call:
        answer = f"{call['prediction']} (confidence {call['confidence']:.2f})"
    else:
        answer = f"{call['prediction']:.4g} ({call['low']:.4g} to {call['high']:.4g})"
    doubt = "unknown; the best guess is " if call["unknown"] else ""
    is_only_one = call["name"] and np.count_nonzero(block["name"] == call["name"]) == 1
    subject = call["name"] if is_only_one else f"{call['name']} frame {call['frame']}".lstrip()
    return f"{subject}: {doubt}{answer}"
