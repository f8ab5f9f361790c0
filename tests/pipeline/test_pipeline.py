from dataclasses import replace

import numpy as np
import pytest

from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.items import Frames, Scan
from inference.block import Flag
from inference.pipeline import AnalysisSettings, Pipeline
from inference.screening import screen
from simulators.scenes.picocavity import PicocavityScene

SIMULATED = PicocavityScene(3, lively=True).scan(600)
SCAN = Scan(SIMULATED.axis, saturation_counts=65535)
FRAMES = Frames(SIMULATED.counts, np.arange(600) / 27)


def analyse(pipeline, blocks, scan=SCAN):
    pipeline.start(scan, 0)
    return [*map(pipeline.process, blocks), pipeline.finish()]


def peaks_of(results):
    return np.sort(np.concatenate([part.peaks for part in results]), order=["frame", "track"])


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(AnalysisSettings())


@pytest.mark.parametrize("size", [1, 7, 256])
def test_results_do_not_depend_on_block_size(pipeline, size):
    whole = analyse(pipeline, [FRAMES])
    parts = analyse(pipeline, [FRAMES[i : i + size] for i in range(0, 600, size)])
    assert len(peaks_of(whole)) > 100
    assert peaks_of(parts).tolist() == peaks_of(whole).tolist()
    final_pairs = [{p.key: p for r in results for p in r.pairs} for results in (whole, parts)]
    assert final_pairs[0] == final_pairs[1]


def test_bad_frames_are_flagged_and_do_not_poison_what_follows(pipeline):
    counts = SIMULATED.counts.astype(np.float64)
    counts[20, 5], counts[21], counts[22], counts[23, 900:910] = np.nan, 0, 1e300, 65535
    frames = Frames(counts, FRAMES.time_s)
    short = Frames(counts[24:25, :1000], FRAMES.time_s[24:25])
    results = analyse(pipeline, [frames[:24], short, frames[25:]])

    flags = np.concatenate([part.flags for part in results])
    assert np.flatnonzero(flags).tolist() == [20, 21, 22, 23, 24]
    expected = [Flag.NOT_FINITE, Flag.CONSTANT, Flag.NOT_FINITE, Flag.SATURATED, Flag.WRONG_LENGTH]
    assert all(flag & wanted for flag, wanted in zip(flags[20:25], expected, strict=True))
    assert all(np.isfinite(part.residual_snr).all() for part in results)

    def strong(peaks):
        return peaks[(peaks["frame"] > 100) & (peaks["snr"] > 5)]

    clean, found = strong(peaks_of(analyse(pipeline, [FRAMES]))), peaks_of(results)
    distances = [
        abs(found["position"][found["frame"] == p["frame"]] - p["position"]) for p in clean
    ]
    assert np.mean([distance.min(initial=9) < 0.5 for distance in distances]) > 0.97


def test_a_scan_on_another_axis_leaves_nothing_behind(pipeline):
    before = peaks_of(analyse(pipeline, [FRAMES]))
    other = Scan(Axis(np.arange(300.0), "pixel"))
    analyse(pipeline, [Frames(SIMULATED.counts[:, 600:900], FRAMES.time_s)], other)
    assert peaks_of(analyse(pipeline, [FRAMES])).tolist() == before.tolist()


def test_a_map_is_tracked_only_when_asked(pipeline):
    as_map = replace(SCAN, kind="map")
    assert len(peaks_of(analyse(pipeline, [FRAMES], as_map))) == 0
    asked = Pipeline(AnalysisSettings(tracking={"maps": True}))
    assert len(peaks_of(analyse(asked, [FRAMES], as_map))) > 0


def test_a_background_replaces_the_dark_and_raw_counts_stay():
    counts = np.array([[10, 20, 30]], np.float32)
    dark = Scan(Axis(np.arange(3.0), "pixel"), dark=np.ones(3))
    frames = Frames(counts, np.zeros(1))
    assert screen(frames, dark, 0).spectra.tolist() == [[9, 19, 29]]
    both = replace(dark, background=np.full(3, 5.0))
    assert screen(frames, both, 0).spectra.tolist() == [[5, 15, 25]]
    assert counts.tolist() == [[10, 20, 30]]


def test_a_model_that_will_not_load_is_an_error_offline_and_a_notice_live(tmp_path):
    settings = AnalysisSettings(tracking={"background": tmp_path / "absent"})
    with pytest.raises(UserError, match="absent"):
        Pipeline(settings)
    results = analyse(Pipeline(settings, tolerant=True), [FRAMES[:5]])
    assert "absent" in results[0].notices[0]
    assert len(results[0]) == 5


STEPS = """
import threading
def total(spectra, x):
    spectra *= 2
    return {"sum": spectra.sum(axis=1)}
def raises(spectra, x):
    raise SystemExit("no luck")
def misshapen(spectra, x):
    return x
def wordy(spectra, x):
    return ["good"] * len(spectra)
def hangs(spectra, x):
    threading.Event().wait()
"""


@pytest.mark.parametrize(
    ("function", "said"),
    [
        ("raises", "no luck"),
        ("misshapen", "one number for each frame"),
        ("wordy", "is not numbers"),
        ("hangs", "did not return"),
        ("absent", "absent"),
    ],
)
def test_a_failing_step_is_reported_once_and_stops_nothing_else(tmp_path, function, said):
    file = tmp_path / "steps.py"
    file.write_text(STEPS, encoding="utf-8")
    timeout_s = 0.05 if function == "hangs" else 60
    steps = [
        {"name": "bad", "file": file, "function": function, "timeout_s": timeout_s},
        *({"name": name, "file": file, "function": "total"} for name in "ab"),
    ]
    results = analyse(Pipeline(AnalysisSettings(steps=steps)), [FRAMES[:3], FRAMES[3:5]])
    (notice,) = (n for part in results for n in part.notices if n.startswith("Step bad is off"))
    assert said in notice
    assert results[1].noise is not None
    for output in results[1].steps:
        assert output.columns["sum"] == pytest.approx(2 * SIMULATED.counts[3:5].sum(axis=1))
    assert [output.step for output in results[1].steps] == ["a", "b"]
