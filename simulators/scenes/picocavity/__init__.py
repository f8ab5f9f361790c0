"""A nanoparticle on a mirror, with picocavities that come and go."""

from simulators.scenes.picocavity.scene import TRUTH, PicocavityScene, SimulatedScan

__all__ = ["TRUTH", "PicocavityScene", "SimulatedScan"]
