"""The commands that start the live service."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from acquisition.errors import UserError
from ramanlive.cli.common import (
    CalibrationOption,
    JsonOption,
    LaserOption,
    SpectraInOption,
    XUnitOption,
    print_json,
    tell,
)

if TYPE_CHECKING:
    from ramanlive.settings import Settings

_RecordingOption = Annotated[
    Path | None,
    typer.Option("--recording", help="The folder to record in. Default: a new one in recordings/."),
]
_PortOption = Annotated[
    int | None, typer.Option("--port", min=0, max=65535, help="The monitor's port. Default: 8750.")
]
_HeadlessOption = Annotated[
    bool, typer.Option("--headless", help="Open no browser, and exit when the source ends.")
]
_NoBrowserOption = Annotated[bool, typer.Option("--no-browser", help="Open no browser.")]
_SettingsOption = Annotated[
    Path | None, typer.Option("--settings", help="A service.toml that chooses the analyses.")
]


def demo(
    scene: Literal["picocavity", "spores", "dna"] = "picocavity",
    instrument: Literal["andor", "renishaw", "labram"] = "andor",
    rate: Annotated[str, typer.Option(metavar="HZ|max", help="Frames a second.")] = "27",
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another sample.")] = 0,
    recording: _RecordingOption = None,
    port: _PortOption = None,
    headless: _HeadlessOption = False,
    no_browser: _NoBrowserOption = False,
    json: JsonOption = False,
) -> None:
    """Run the whole service on a simulator."""
    from ramanlive.service.demo import demo_settings

    settings = demo_settings(scene, instrument, _number_or_max("--rate", rate, "hz"), frames, seed)
    _serve(settings, recording, port, headless, no_browser, json)


def run(
    settings_file: Annotated[
        Path | None, typer.Argument(metavar="SETTINGS", help="Default: service.toml.")
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(help="Carry on with this recording, at its next particle, with its settings."),
    ] = None,
    acquire_only: Annotated[
        bool, typer.Option("--acquire-only", help="Leave the analysis to `ramanlive process`.")
    ] = False,
    recording: _RecordingOption = None,
    port: _PortOption = None,
    headless: _HeadlessOption = False,
    no_browser: _NoBrowserOption = False,
    json: JsonOption = False,
) -> None:
    """Run the service as configured."""
    from acquisition.recording import is_recording
    from ramanlive.service.stored_settings import settings_to_resume
    from ramanlive.settings import load_settings

    if resume and recording and resume.resolve() != recording.resolve():
        raise UserError("--resume names the recording already. Leave out --recording.")
    if settings_file and is_recording(settings_file):
        raise UserError(
            f"{settings_file} is a recording, not a settings file. `ramanlive run --resume` "
            "carries on with a recording, and `ramanlive view` shows one."
        )
    if resume:
        settings = settings_to_resume(resume, settings_file)
    else:
        settings_file = settings_file or Path("service.toml")
        settings = load_settings(settings_file)
        if "instrument" not in settings.model_fields_set:  # an empty file must not start hardware
            raise UserError(f"{settings_file} has no [instrument]. `ramanlive init` writes one.")
    options = {"resume": resume is not None, "acquire_only": acquire_only}
    _serve(settings, resume or recording, port, headless, no_browser, json, **options)


def replay(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A recording, vendor file, table or .npz.")
    ],
    speed: Annotated[
        str, typer.Option(metavar="X|max", help="A multiple of the recorded pace.")
    ] = "1",
    settings_file: _SettingsOption = None,
    maps: Annotated[bool, typer.Option("--maps", help="Track a map as if it were a scan.")] = False,
    calibration: CalibrationOption = None,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    spectra_in: SpectraInOption = None,
    recording: _RecordingOption = None,
    port: _PortOption = None,
    headless: _HeadlessOption = False,
    no_browser: _NoBrowserOption = False,
    json: JsonOption = False,
) -> None:
    """Send a recording or vendor file through the live service."""
    from acquisition.formats.reader import ReadOptions, open_file
    from ramanlive.service.context import ReplayJob
    from ramanlive.service.replaying import describe_replay
    from ramanlive.service.stored_settings import settings_to_replay

    pace = _number_or_max("--speed", speed, "x", "\N{MULTIPLICATION SIGN}")
    settings = settings_to_replay(file, settings_file, calibration, maps)
    options = ReadOptions(x_unit, laser_nm, settings.calibration, spectra_in)
    spectra = open_file(file, options)  # a bad file is refused before anything starts
    for notice in (*spectra.notices, describe_replay(spectra, pace)):
        tell(notice)
    job = ReplayJob(file.absolute(), options, pace, hold_at_end=not headless)
    _serve(settings, recording, port, headless, no_browser, json, replay=job)


def process(
    address: Annotated[
        str, typer.Argument(metavar="ADDRESS", help="Where acquisition is: tcp://HOST:PORT.")
    ],
    settings_file: _SettingsOption = None,
    recording: _RecordingOption = None,
    port: _PortOption = None,
    headless: _HeadlessOption = False,
    no_browser: _NoBrowserOption = False,
    json: JsonOption = False,
) -> None:
    """Analyse and show a run that another machine acquires."""
    from acquisition.bus.protocol import Address
    from ramanlive.settings import load_settings, parse_settings

    settings = load_settings(settings_file) if settings_file else parse_settings({})
    _serve(
        settings, recording, port, headless, no_browser, json, remote_frames=Address.parse(address)
    )


def view(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="Its folder.")],
    port: _PortOption = None,
    no_browser: _NoBrowserOption = False,
) -> None:
    """Browse a finished recording in the monitor."""
    from ramanlive.service import viewer
    from ramanlive.service.stored_settings import settings_to_view

    viewer.view(recording, _on_port(settings_to_view(recording), port), tell, not no_browser)


def keys(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty one.")],
) -> None:
    """Make the keys that the bus needs between machines."""
    from acquisition.bus.keys import create_keys

    create_keys(folder)
    tell(f"Made keys in {folder}. Copy the folder to each machine, and name it as bus.keys.")


def _number_or_max(option: str, text: str, *units: str) -> float | None:
    figure = text.lower().strip()
    if figure == "max":
        return None
    for unit in units:
        figure = figure.removesuffix(unit)
    try:
        number = float(figure)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise UserError(f"{option} is {text!r}. Give a number above 0, or max.")
    return number


def _on_port(settings: Settings, port: int | None) -> Settings:
    if port is None:
        return settings
    monitor = settings.monitor.model_copy(update={"port": port})
    return settings.model_copy(update={"monitor": monitor})


def _serve(
    settings: Settings,
    recording: Path | None,
    port: int | None,
    headless: bool,
    no_browser: bool,
    json: bool,
    **options: Any,
) -> None:
    from ramanlive.service.launch import Launch, run_service

    launch = Launch(tell, recording, headless, not no_browser, **options)
    summary = run_service(_on_port(settings, port), launch)
    if json:
        print_json(summary)
    else:
        typer.echo(summary.describe())
    if summary.error:
        raise UserError(summary.error)
