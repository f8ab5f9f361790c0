"""How far a recorded run has come."""

from dataclasses import dataclass, field
from pathlib import Path

from acquisition.history import History
from acquisition.items import Item, Note, Scan
from acquisition.recording import RESULTS_FILE, read_frames
from ramanlive.service.feeds import read_results
from ramanlive.settings import Settings


@dataclass
class Particles:
    n_planned: int = 0
    scanned: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)  # perhaps part of the way through their scan


def particles_of(frames: History[Item]) -> Particles:
    particles = Particles()
    for entry in frames.entries(kinds=["scan", "note"]):
        match entry.item:
            case Scan(kind=kind, name=name, metadata={"n_particles": int(n_planned)}):
                particles.n_planned = n_planned
                if kind == "series":
                    particles.scanned.add(name)
            case Note(kind="skip", details={"name": str(name), "n_particles": int(n_planned)}):
                particles.n_planned = n_planned
                particles.skipped.add(name)
    return particles


def is_complete(recording: Path, settings: Settings) -> bool:
    """Whether these settings leave nothing to acquire or to analyse."""
    from acquisition.particles.lists import planned_particles
    from ramanlive.hardware.source import expected_frames

    if not (recording / RESULTS_FILE).exists():
        return False
    with read_frames(recording) as frames, read_results(recording) as results:
        recorded, analysed, done = frames.extent(), results.extent(), particles_of(frames)
    if not (recorded.ended and analysed.ended and analysed.n_frames == recorded.n_frames):
        return False
    planned = {particle.name for particle in planned_particles(settings.plan)}
    if planned and planned <= done.scanned | done.skipped:
        return True
    length = settings.acquisition.n_frames if planned else expected_frames(settings)
    return length is not None and recorded.n_frames >= length
