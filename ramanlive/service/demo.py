"""The settings behind `ramanlive demo`."""

from typing import Any

from ramanlive.settings import Settings, parse_settings

_FRAMES_PER_SAMPLE = 80  # a new spore or spot every three seconds


def demo_settings(
    scene: str, instrument: str, rate_hz: float | None, n_frames: int | None, seed: int
) -> Settings:
    """A `rate_hz` of None is as fast as the service can go."""
    tables: dict[str, Any] = {
        "instrument": {"driver": instrument, "simulate": True},
        "simulator": {"scene": scene, "seed": seed, "paced": rate_hz is not None},
        "acquisition": {"n_frames": n_frames},
    }
    if rate_hz is not None:
        tables["acquisition"]["exposure_s"] = 1 / rate_hz
    if scene == "picocavity":
        tables["sites"] = {"enabled": True}
    else:
        from ramanlive.learning.demo import demo_analysis

        tables["models"], tables["bands"] = demo_analysis(scene)
        tables["tracking"] = {"enabled": False}
        tables["acquisition"]["frames_per_scan"] = _FRAMES_PER_SAMPLE
    return parse_settings(tables)
