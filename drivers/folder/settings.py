"""The [instrument.folder] table of service.toml."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from acquisition.section import Section, SettingsPath


class FolderSettings(Section):
    path: SettingsPath | None = None
    """The folder that the vendor's program saves to. Its subfolders are watched too."""

    pattern: str = "*"
    """Take only the files whose names match, such as "*.wdf". Case does not matter."""

    settle_s: float = Field(default=2.0, gt=0, le=3600)
    """A file is read once it has not changed for this long."""

    x_unit: Literal["cm-1", "nm", "pixel"] | None = None
    """The unit of files that name none."""

    one_series: bool = False
    """Files of one spectrum are the frames of one kinetic series, not separate samples."""

    ledger: SettingsPath = Field(default=Path("watched-files.sqlite"), validate_default=True)
    """Remembers which files have been read. Delete it to read them all again."""
