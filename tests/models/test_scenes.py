import numpy as np
import pytest

from acquisition.items import Scan
from inference.models.live import LiveBand, LiveModel
from ramanlive.learning.demo import demo_analysis
from simulators.scenes.dna import DnaScene
from simulators.scenes.spores import SporeScene
from tests.models.support import block_of


@pytest.mark.parametrize("kind", [SporeScene, DnaScene])
def test_frames_do_not_depend_on_how_many_are_asked_for(kind):
    whole, parts = kind(3, frames_per_sample=7), kind(3, frames_per_sample=7)
    pieces = np.concatenate([parts.frames(n) for n in (1, 12, 0, 47)])
    np.testing.assert_array_equal(whole.frames(60), pieces)
    assert np.median(whole.frames(5, light=0)) == pytest.approx(300, abs=1)


def demo_results(name, scene):
    (model,), (band,) = demo_analysis(name)
    block = block_of(np.array([scene.measure(index) for index in range(120)]), scene.axis)
    steps = LiveModel(model, None), LiveBand(band)
    for step in steps:
        step.start(Scan(scene.axis))
    return [step.process(block) for step in steps]


def test_the_spore_demo_names_the_species_and_calls_an_empty_trap_unknown():
    scene = SporeScene()
    calls, band = demo_results("spores", scene)
    truth = np.array([scene.species(index) or "" for index in range(120)])
    is_empty = truth == ""
    assert (np.array(calls.classes)[calls.best] == truth)[~is_empty].mean() > 0.95
    assert calls.unknown[is_empty].all() and calls.unknown[~is_empty].mean() < 0.05
    np.testing.assert_array_equal(band.alert, is_empty)


def test_the_dna_demo_reads_the_adenine_and_calls_dust_unknown():
    scene = DnaScene()
    values, _ = demo_results("dna", scene)
    truth = np.array([scene.adenine_percent(index) for index in range(120)])
    is_dusty = np.array([scene.is_dusty(index) for index in range(120)])
    assert np.abs(values.value - truth)[~is_dusty].mean() < 4
    assert is_dusty.any() and values.unknown[is_dusty].all()
    assert values.unknown[~is_dusty].mean() < 0.05
