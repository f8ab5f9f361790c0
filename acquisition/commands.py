"""What a user, or the processor, can ask of a run. In JSON: {"command": "pause"}."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FrameNumber = Annotated[int, Meta(ge=0, le=2**53)]
Name = Annotated[str, Meta(max_length=200, pattern=r"\S")]


class _Command(Struct, frozen=True, tag_field="command", forbid_unknown_fields=True):
    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)


class Start(_Command, frozen=True, tag="start"):
    """Acquire, after a pause or a stop."""


class Pause(_Command, frozen=True, tag="pause"):
    """Hold with the shutter closed. `start` carries on where the run was."""


class Stop(_Command, frozen=True, tag="stop"):
    """End the scan and wait with the shutter closed. The service stays up."""


class Finish(_Command, frozen=True, tag="finish"):
    """End the run for good, as Ctrl-C does."""


class SetExposure(_Command, frozen=True, tag="exposure"):
    exposure_s: Annotated[float, Meta(gt=0, le=3600)]


class NextParticle(_Command, frozen=True, tag="next_particle"):
    """Leave this particle, or start a new scan when there is no plan."""


class MeasureOnce(_Command, frozen=True, tag="measure"):
    """Take one spectrum, as a scan that is named after the sample."""

    sample: Name


class TakeReference(_Command, frozen=True, tag="reference"):
    """Take frames whose mean is subtracted in the analysis of later scans."""

    kind: Literal["dark", "background"]


class Mark(_Command, frozen=True, tag="marker"):
    text: Annotated[str, Meta(max_length=2000)] = ""


class LabelFrame(_Command, frozen=True, tag="label"):
    text: Name
    frame: FrameNumber | None = None  # the latest, when left out


class SetSpeed(_Command, frozen=True, tag="speed"):
    """Replay at a multiple of the recorded pace, or flat out when `speed` is null."""

    speed: Annotated[float, Meta(gt=0, le=1e9)] | None


class Seek(_Command, frozen=True, tag="seek"):
    """Replay from this frame of the file."""

    frame: FrameNumber


class Feedback(_Command, frozen=True, tag="feedback"):
    """The processor's view of the current scan, sent several times a second."""

    scan: int
    n_analysed: int  # frames of this scan
    event_alive: bool
    n_events: int
    # The strongest nanocavity line over one pixel's noise, which is low on a dead particle. None
    # when the scan is not being tracked: then nothing is known of its events either.
    signal_snr: float | None


type Command = (
    Start
    | Pause
    | Stop
    | Finish
    | SetExposure
    | NextParticle
    | MeasureOnce
    | TakeReference
    | Mark
    | LabelFrame
    | SetSpeed
    | Seek
    | Feedback
)
