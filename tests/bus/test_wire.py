from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from acquisition.axis import Axis
from acquisition.items import Frames, Label, Note, Scan
from acquisition.wire import FRAMES_CODEC, Entry, MalformedError, Message
from inference.results import Results
from inference.tracking.results import PEAK, Event
from ramanlive.service.feeds import RESULTS_CODEC


def round_trip(item, codec=FRAMES_CODEC, light=False):
    message = codec.encode(Entry(7, 1, 30, 12.5, item))
    entry = codec.decode(message._replace(bulk=b"") if light else message, light)
    assert (entry.number, entry.scan, entry.frame, entry.unix_s) == (7, 1, 30, 12.5)
    return entry.item


@given(
    arrays.arrays(
        st.sampled_from(["u1", "<u2", ">u2", "<i4", "<i8", "<f4", "<f8"]),
        arrays.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=9),
    )
)
def test_counts_keep_their_dtype_and_every_bit(counts):
    counts = counts[:, ::-1]
    frames = round_trip(Frames(counts, np.arange(len(counts)) / 27))
    assert (frames.counts.dtype, frames.counts.shape) == (counts.dtype, counts.shape)
    assert frames.counts.tobytes() == counts.tobytes()
    assert frames.time_s.tolist() == (np.arange(len(counts)) / 27).tolist()


@given(st.text())
def test_text_comes_back_as_typed(text):
    assert round_trip(Note("marker", text, {text: text})) == Note("marker", text, {text: text})


def test_a_label_brings_its_scan_whole():
    axis = Axis(np.array([3.0, 2.0, 1.0]), "nm", np.float32(633))
    scan = Scan(axis, "single", dark=np.ones(3), metadata={"gain": np.int64(2), "t": np.nan})
    label = round_trip(Label("spore", 4, np.array([1, 2, 3], "u2"), scan))
    assert label.scan.axis == axis
    assert label.scan.dark.tolist() == [1, 1, 1]
    assert label.scan.metadata == {"gain": 2, "t": None}


def test_light_results_keep_all_but_the_residual():
    peaks = np.array([(5, 0.2, 0, 1, 1500.25, 40, 8, 3)], PEAK)
    event = Event(0, 5, 5, 1, False)
    full = Results(np.zeros(2), np.zeros(2, "u1"), np.ones((2, 9), "f2"), None, peaks, [event])
    light = round_trip(full, RESULTS_CODEC, light=True)
    assert light.residual_snr.shape == (2, 0)
    assert light.peaks.tolist() == peaks.tolist()
    assert light.events == [event]


SOUND = FRAMES_CODEC.encode(Entry(0, 0, 0, 0.0, Frames(np.ones((2, 4), "<u2"), np.zeros(2))))


@pytest.mark.parametrize(
    ("sound", "broken"),
    [
        (b"<u2", b"|O8"),
        (b"<u2", b"<zz"),
        (b"[2,4]", b"[2,400]"),
        (b"[2,4]", b"[1,4]"),
        (b"[2,4]", b"[-2,-4]"),
        (b"[2,4]", b"[9007199254740992,9007199254740992]"),
        (b'"frames"', b'"pickle"'),
        (b'"number":0', b'"number":"0"'),
    ],
)
def test_a_header_that_does_not_fit_is_malformed(sound, broken):
    assert sound in SOUND.header
    with pytest.raises(MalformedError):
        FRAMES_CODEC.decode(SOUND._replace(header=SOUND.header.replace(sound, broken)))


@given(st.integers(0, len(SOUND.header) - 1), st.binary(max_size=3), st.integers(0, 16))
def test_damage_is_either_harmless_or_malformed(at, noise, kept):
    header = SOUND.header[:at] + noise + SOUND.header[at + 1 :]
    with suppress(MalformedError):
        frames = FRAMES_CODEC.decode(Message(header, SOUND.arrays, SOUND.bulk[:kept])).item
        assert frames.counts.nbytes <= kept
