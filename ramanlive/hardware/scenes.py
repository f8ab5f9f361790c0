"""What the twin looks at, from the [simulator] table."""

from pathlib import Path

from ramanlive.hardware.spectrometer_settings import SimulatorSettings
from simulators.scenes.premade import PremadeScene
from simulators.scenes.recorded import RecordedScene
from simulators.scenes.scene import Scene


def build_scene(simulator: SimulatorSettings) -> Scene:
    if simulator.file is not None:
        return _recorded(simulator.file, simulator)
    scene = _simulated(simulator)
    return scene if simulator.paced else PremadeScene(scene)


def file_frames(simulator: SimulatorSettings) -> int | None:
    """The length of the file that the twin gives out; None for a scene, which has no end."""
    return None if simulator.file is None else _recorded(simulator.file, simulator).n_frames


def _recorded(path: Path, simulator: SimulatorSettings) -> RecordedScene:
    from acquisition.formats.reader import ReadOptions, open_file

    return RecordedScene(open_file(path, ReadOptions(x_unit=simulator.x_unit)))


def _simulated(simulator: SimulatorSettings) -> Scene:
    match simulator.scene:
        case "picocavity":
            from simulators.scenes.picocavity import PicocavityScene

            return PicocavityScene(simulator.seed, lively=simulator.lively)
        case "spores":
            from simulators.scenes.spores import SporeScene

            return SporeScene(simulator.seed)
        case "dna":
            from simulators.scenes.dna import DnaScene

            return DnaScene(simulator.seed)
