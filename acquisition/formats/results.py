"""Our own tables of results, which are full of numbers and could pass for spectra."""

from pathlib import Path

from acquisition.export.output import starting_like

is_predictions = starting_like("frame,prediction,unknown,")
is_input_table = starting_like(
    "scan,(frame,time_s,(event,track|frame_in_scan)|event,(first_frame|track_a)|name,kind,first_)"
)
is_configurations = starting_like("input,scan,event,")
is_mode_correlations = starting_like("mode_a,mode_b,")


def is_result_table(path: Path) -> bool:
    kinds = (is_predictions, is_input_table, is_configurations, is_mode_correlations)
    return path.suffix == ".csv" and any(is_kind(path) for is_kind in kinds)
