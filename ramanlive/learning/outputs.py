"""The files that `predict` writes."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.export.csv import open_csv
from acquisition.export.output import claim_output, replacing, starting_like
from acquisition.stored import SpectraFile
from inference.models.model import Model
from ramanlive.learning.prediction import Columns, predict_blocks

is_predictions = starting_like("frame,prediction,unknown,")


def write_predictions(
    model: Model, file: SpectraFile, out: Path, advance: Callable[[int], None]
) -> dict[str, Any]:
    """Writes the CSV file, and for a map an image beside it. Returns a summary."""
    blocks = predict_blocks(model, file)
    first = next(blocks)
    scan_of_map = next((i for i, one in enumerate(file.scans) if one.scan.kind == "map"), None)
    places = () if scan_of_map is None else file.scans[scan_of_map].scan.coordinate_names
    image = None
    if places:
        from ramanlive.learning.map_image import is_map_image

        image = out.with_suffix(".png") if out.suffix != ".png" else out.with_suffix(".map.png")
        claim_output(image, [file.path], is_map_image)

    n_spectra = n_unknown = 0
    kept: list[Columns] = []
    with replacing(out) as draft, open_csv(draft, first) as writer:
        for block in chain([first], blocks):
            writer.write_columns(list(block.values()))
            n_spectra += len(block["frame"])
            n_unknown += int(block["unknown"].sum())
            if places and block["scan"][0] == scan_of_map:
                kept.append({name: block[name] for name in ("prediction", "unknown", *places)})
            advance(len(block["frame"]))
    if image and kept:
        from ramanlive.learning.map_image import draw_map

        columns = {name: np.concatenate([block[name] for block in kept]) for name in kept[0]}
        with replacing(image) as draft:
            draw_map(
                model, {name: columns[name] for name in places}, columns, file.path.name, draft
            )
    return {"n_spectra": n_spectra, "n_unknown": n_unknown, "out": out, "image": image}
