import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.errors import UserError
from inference.correlation.fine_tuning import folds_by_track
from inference.correlation.network import SHIPPED, read_card
from ramanlive.pairs.labels import read_labelled_pairs
from tests.pairs.streams import label, moving_lines, to_peaks

HEADER = "scan,track_a,track_b,label\n"


@pytest.fixture
def labels(tmp_path):
    """The path for a table of labels, beside the tracks of 20 scans of three lines each."""
    scans = [
        pd.DataFrame(to_peaks(moving_lines(scan, [1, -1, 0], 100))).assign(scan=scan)
        for scan in range(20)
    ]
    tracks = pd.concat(scans).rename(columns={"position": "position_px", "fwhm": "fwhm_px"})
    tracks.to_csv(tmp_path / "tracks.csv", index=False)
    return tmp_path / "correlations.csv"


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1), st.integers(2, 10))
def test_no_track_is_in_two_folds(pairs, n_folds):
    pairs = [*pairs, ("apart", "from the rest")]
    folds = folds_by_track(pairs, n_folds)
    fold_of_track = {}
    for pair, fold in zip(pairs, folds, strict=True):
        assert [fold_of_track.setdefault(track, fold) for track in pair] == [fold, fold]
    assert 2 <= len(set(folds)) == folds.max() + 1 <= n_folds


def test_fine_tuning_learns_the_users_own_rule(cli, labels):
    """This user calls nothing anticorrelated, which the shipped network cannot know."""
    rows = [f"{scan},{a},{b},uncorrelated\n" for scan in range(20) for a, b in ((0, 1), (0, 2))]
    labels.write_text(HEADER + "".join(rows))
    out = labels.with_name("model")
    run = cli("train", "correlation", labels, "--out", out, "--folds", 2, "--steps", 20, "--json")
    summary = json.loads(run.stdout)
    assert (summary["n_pairs"], summary["n_folds"], summary["accuracy_before"]) == (40, 2, 0.5)
    assert summary["accuracy_after"] >= 0.9
    assert read_card(out).held_out_accuracy == summary["accuracy_after"]
    unseen = to_peaks(moving_lines(99, [1, -1, 0], 100))
    assert label(unseen, model=out)[0, 1, 0].label == "uncorrelated"


def test_pretraining_makes_a_working_model_from_nothing(cli, tmp_path):
    run = cli("train", "correlation", "--synthetic", "--steps", 40, "--out", tmp_path, "--jobs", 1)
    assert run.exit_code == 0
    assert read_card(tmp_path).n_pairs > 1000
    pairs = label(to_peaks(moving_lines(0, [1, 1, -1], 200)), model=tmp_path)
    assert [pair.label[:4] for pair in pairs.values()] == ["corr", "anti", "anti"]


def test_labels_are_read_as_people_type_them(labels):
    text = "Scan;Track A;Track B;Label;First frame\n0;1;0;Anti-correlated;50\n1;0;2; 0 \n2;0;1;\n"
    labels.write_text(text + "3;0;1;unsure\n4;0;1;+1\n", encoding="utf-8-sig")
    anticorrelated, uncorrelated, correlated = read_labelled_pairs([labels], None)
    assert anticorrelated.example.labels[0, 1] == 1
    assert anticorrelated.example.described[0, 0, 2].sum() == 50
    assert (uncorrelated.example.labels[0, 2], correlated.example.labels[0, 1]) == (2, 0)
    assert np.count_nonzero(correlated.example.labels >= 0) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "0,0,1,maybe so", "line 2: the label is 'maybe so'"),
        (HEADER + "0,0,7,correlated", "line 2: .*no track 7 in scan 0"),
        (HEADER + "0,1,1,correlated", "line 2: .*two different tracks"),
        (HEADER + "0,0,1,correlated\n0,1,0,uncorrelated", "line 3: .*another label"),
        (HEADER + "0,0,1,", "has a label"),
        ("track_a,track_b,label\n0,1,correlated", "line 2: .*20 scans"),
        ("scan,track_a,track_b,label,last_frame\n0,0,1,correlated,5", "share under 10 frames"),
    ],
)
def test_a_wrong_label_is_named_by_its_line(labels, text, message):
    labels.write_text(text)
    with pytest.raises(UserError, match=message):
        read_labelled_pairs([labels], None)


def test_a_mistaken_command_says_what_to_do_and_overwrites_nothing(cli, labels):
    labels.write_text(HEADER + "0,0,1,anticorrelated\n0,0,2,uncorrelated\n")
    out = labels.with_name("model")
    for arguments, message in [
        ([labels, "--out", out], "two events or more"),
        ([labels, "--out", labels], "exists, and is kept"),
        ([labels, "--out", labels.parent], "exists, and is kept"),
        ([labels, "--out", SHIPPED], "that tuning starts from"),
        ([labels, "--out", out, "--tracks", labels], "not a table of tracks"),
        (["--out", out], "--synthetic"),
    ]:
        run = cli("train", "correlation", *arguments)
        assert run.exit_code == 1
        assert message in run.stderr
    assert {path.name for path in labels.parent.iterdir()} == {"correlations.csv", "tracks.csv"}
