"""Which of a recording's settings apply when it is resumed, replayed or viewed."""

from pathlib import Path
from typing import Any

from acquisition.errors import UserError
from acquisition.recording import SETTINGS_FILE, is_recording, read_frames, stored_settings
from inference.settings import AnalysisSettings
from ramanlive.settings import (
    Settings,
    as_tables,
    load_settings,
    parse_settings,
    require_model_files,
)

_ANALYSES = (*AnalysisSettings.model_fields, "sites")


def settings_to_resume(recording: Path, settings_file: Path | None) -> Settings:
    """A settings file may name other ports or limits, but the analyses must stay as they were."""
    stored = _stored(recording)
    with read_frames(recording) as frames:
        first = next(frames.entries(kinds=["scan"]), None)
    if first and getattr(first.item, "source_frame", None) is not None:
        raise UserError(f"{recording} is of a replay, which cannot be resumed. Replay it afresh.")
    if settings_file is not None:
        stored = {**as_tables(load_settings(settings_file)), **_only(stored, _ANALYSES)}
    return parse_settings(stored, recording / SETTINGS_FILE)


def settings_to_replay(
    file: Path, settings_file: Path | None, calibration: Path | None, maps: bool
) -> Settings:
    """A recording is analysed as it was live, except that it cannot name code to be run."""
    tables: dict[str, Any] = {}
    if settings_file is not None:
        given = load_settings(settings_file)
        require_model_files(given)
        tables = _only(as_tables(given), (*_ANALYSES, "calibration", "recording", "monitor", "bus"))
    elif is_recording(file):
        tables = {**_only(_stored(file), _ANALYSES), "steps": []}
    if calibration is not None:
        tables["calibration"] = calibration
    if maps:
        tables["tracking"] = {**tables.get("tracking", {}), "maps": True}
    return parse_settings(tables)


def settings_to_view(recording: Path) -> Settings:
    """Without those of the monitor and the bus: a recording must not open them to the network."""
    if recording.is_file() and not is_recording(recording.parent):
        raise UserError(
            f"{recording} is a file, not a recording. `ramanlive replay` shows a file of spectra."
        )
    return parse_settings(_only(_stored(recording), (*_ANALYSES, "instrument")))


def _stored(recording: Path) -> dict[str, Any]:
    read_frames(recording).close()  # refuses what is not a recording, or is of a newer format
    return stored_settings(recording)


def _only(tables: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: table for name, table in tables.items() if name in names}
