import re
from pathlib import Path

import ramanlive
from tests.batch.inputs import save_npz
from tests.support import wait_until

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_python_pages_examples_run_beside_a_live_service(service, monkeypatch, tmp_path):
    recording = tmp_path / "recordings" / "monday"
    live = service("demo", "--rate", 400, recording=recording).wait_for_frames(400)
    wait_until(lambda: len(ramanlive.read(recording).results.events))
    early = ramanlive.read(recording)
    early_tracks = early.results.tracks
    save_npz(tmp_path / "scan.npz")
    monkeypatch.chdir(tmp_path)

    names = {}
    text = PAGE.read_text(encoding="utf-8").replace("http://127.0.0.1:8750", live.url)
    for title, code in re.findall(r'```(?:python|toml)(?: title="(.+?)")?\n(.+?)```', text, re.S):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        else:
            exec(code, names)
    assert names["analysis"].steps["ratio_ring_over_cs"].min() > 0
    assert Path("trajectory.png").exists() and Path("tables/report.html").exists()

    live.interrupt()
    final = ramanlive.read(recording)
    assert final.labels["text"].tolist() == ["first picocavity"]
    assert len(final) > len(early) and "still going" in early.notices[0]
    assert (early.spectra == final.frames(0, len(early))).all()
    assert len(early_tracks.merge(final.results.tracks)) == len(early_tracks) > 0
    assert final.results.plot().axes[0].images
