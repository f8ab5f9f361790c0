"""Plans: on the fast rig for their logic, and on the twins for their faults."""

import queue

import numpy as np
import pytest

from acquisition import commands
from acquisition.devices import StageLimits
from acquisition.errors import UserError
from acquisition.items import Frames, Gap, Scan
from acquisition.particles.lists import grid_particles
from acquisition.runs.settings import AcquisitionSettings, GridSettings, PlanSettings
from benchmarks.fast_bench import FastRig
from simulators.devices.prior import PriorTwin
from simulators.scenes.picocavity import PicocavityScene
from tests.runs.conftest import Recorded, real

FAST_DRIFT = {"drift_um_per_particle": (0.25, -0.2, 0.3)}


def fast_rig(n_particles, scene=None, **options):
    particles = grid_particles(GridSettings(step_um=30, columns=n_particles, rows=1))
    return FastRig(scene or PicocavityScene(top_counts=500), particles, **options)


def run_plan(rig, sink=None, inbox=None, frames_per_scan=3, **plan):
    sink = sink or Recorded()
    rig.run(sink, AcquisitionSettings(frames_per_scan=frames_per_scan), PlanSettings(**plan), inbox)
    return sink


def names(sink, kind="series"):
    return [scan.name.removeprefix("row 1 column ") for scan, _, _ in sink.scans(kind)]


class Reacting(Recorded):
    """Calls `react(sink)` after each block of a series, and sends the commands that it gives."""

    def __init__(self, react):
        super().__init__()
        self.inbox, self._react = queue.Queue(), react

    def emit(self, item):
        super().emit(item)
        if isinstance(item, Scan):
            self.scan, self.n_in_scan = item, 0
        elif isinstance(item, Frames):
            self.n_in_scan += len(item)
            for command in self._react(self) or ():
                self.inbox.put(command)


def test_the_peak_up_follows_a_drift_far_beyond_its_reach():
    rig = fast_rig(20, **FAST_DRIFT)
    sink = run_plan(rig)
    assert (np.abs(rig.field.true_um[-1] - (570, 0, 0)) > 3.5).all()
    seen = [rig.field.look(scan.stage_um) for scan, _, _ in sink.scans("series")]
    assert [index for index, _ in seen] == list(range(20))
    assert min(share for _, share in seen) > 0.85
    assert sink.scans("focus")[0][0].coordinate_names == ("x_um", "y_um", "z_um")


def test_a_missing_particle_is_skipped_with_its_reason_and_misleads_no_other():
    rig = fast_rig(4)
    rig.field.true_um[1] += (8, 0, 0)
    sink = run_plan(rig)
    (skip,) = sink.notes("skip")
    assert skip.text.startswith("Skipped row 1 column 2: no Raman signal")
    assert (skip.details["particle"], skip.details["x_um"]) == (2, 30)
    assert names(sink) == ["1", "3", "4"]
    assert not rig.is_open


def test_an_even_film_is_measured_where_the_grid_says():
    rig = fast_rig(3)
    rig.field.look = lambda _: (0, 1.0)
    for number, (scan, _, _) in enumerate(run_plan(rig).scans("series")):
        assert scan.stage_um == pytest.approx((30 * number, 0, 0), abs=0.3)


def test_a_focus_outside_the_limits_is_refused_before_any_move():
    rig = fast_rig(2)
    rig.limits = StageLimits((None, None, (100, 120)))
    with pytest.raises(UserError, match="present focus"):
        run_plan(rig)


def test_many_skips_in_a_row_end_the_run_and_it_can_be_resumed():
    rig, sink = fast_rig(5), Recorded()
    rig.field.true_um[:2] += (8, 0, 0)
    with pytest.raises(UserError, match="2 skips in a row"):
        run_plan(rig, sink, max_skips_in_a_row=2)
    assert names(run_plan(rig, sink)) == ["3", "4", "5"]


def test_after_a_crash_the_plan_resumes_at_the_next_particle_with_its_drift():
    def crash(sink):
        if sink.scan.kind == "series" and sink.scan.metadata["particle"] == 15:
            raise SystemExit

    rig, crashed = fast_rig(18, **FAST_DRIFT), Reacting(crash)
    with pytest.raises(SystemExit):
        run_plan(rig, crashed, frames_per_scan=6)
    sink = run_plan(rig, Recorded(crashed.items))
    assert names(sink) == [str(number) for number in range(1, 19)]
    assert names(run_plan(rig, sink)) == names(sink)


def test_the_controls_in_a_plan():
    script = {
        ("series", 1): [commands.Pause(), commands.Start()],
        ("series", 2): [commands.NextParticle()],
        ("focus", 3): [commands.NextParticle()],
        ("series", 4): [commands.TakeReference("background"), commands.Stop(), commands.Start()],
    }
    sink = Reacting(lambda s: script.pop((s.scan.kind, s.scan.metadata["particle"]), None))
    run_plan(fast_rig(5), sink, sink.inbox, frames_per_scan=9)
    assert names(sink) == ["1", "1", "2", "4", "5"]
    assert [n for _, n, _ in sink.scans("series")] == [3, 6, 3, 3, 9]
    assert [skip.details["particle"] for skip in sink.notes("skip")] == [3]
    assert sink.warned("No background was taken")


def test_no_light_follows_a_finish_that_came_during_a_move():
    rig, inbox, was_opened = fast_rig(1), queue.Queue(), []
    rig.move_to = lambda _: inbox.put(commands.Finish())
    rig.set_open = was_opened.append
    run_plan(rig, inbox=inbox)
    assert set(was_opened) == {False}


@pytest.mark.parametrize("peak_up", ["xy", "off"])
def test_a_plan_that_does_not_focus_leaves_the_focus_to_the_user(peak_up):
    rig = fast_rig(2)

    def refocus(sink):
        if sink.scan.kind == "series":
            rig.move_to((*rig.position_um()[:2], 0.4))

    sink = run_plan(rig, Reacting(refocus), peak_up=peak_up)
    assert [scan.stage_um[2] for scan, _, _ in sink.scans("series")] == pytest.approx([0, 0.4])


def test_progress_and_time_left():
    rig, seen = fast_rig(8), {}

    def watch(_):
        status = rig.source.status()
        seen[status.particle, status.n_particles] = rig.now_s + status.time_left_s

    run_plan(rig, Reacting(watch), frames_per_scan=90)
    assert list(seen) == [(number, 8) for number in range(1, 9)]
    assert seen[4, 8] == pytest.approx(rig.now_s, rel=0.1)


@pytest.mark.parametrize(
    ("view", "n_frames", "why"),
    [
        (lambda n: None, 300, "complete"),
        (lambda n: (n, False, 1, 50.0), 300, "complete"),
        (lambda n: (n, 250 < n <= 450, 1, 50.0), 550, "extended until its event had ended"),
        (lambda n: (n, True, 1, 50.0), 900, "extended to its limit"),
        (lambda n: (n, False, 0, 50.0), 120, "left early: no event in 120 frames"),
        (lambda n: (n, False, 0, 50.0 if n <= 20 else 1.0), 50, "left early: the signal is gone"),
        (lambda n: (n, False, 0, None), 300, "complete"),
        (lambda n: (n, True, 1, 50.0) if n <= 100 else None, 300, "complete"),
        (lambda n: (n, True, 1, 50.0) if n <= 300 else None, 390, "processor fell silent"),
        (lambda n: (n // 2, True, 1, 50.0), 300, "complete"),
    ],
    ids=[
        "no processor",
        "event is over",
        "event outlives the scan",
        "event never ends",
        "quiet",
        "dead",
        "not tracked",
        "processor dies",
        "processor dies in an extension",
        "processor lags",
    ],
)
def test_feedback_sets_the_length_of_a_scan(view, n_frames, why):
    def processor(sink):
        if fields := view(sink.n_in_scan):
            return [commands.Feedback(sink.scan_index, *fields)]
        return None

    sink = Reacting(processor)
    run_plan(fast_rig(1, frames_per_read=10), sink, sink.inbox, 300, max_extension=3)
    ((_, n_taken, reason),) = sink.scans("series")
    assert n_taken == n_frames
    assert why in reason


def test_fifty_particles_with_faults_in_every_device_and_every_skip_explained(start, tmp_path):
    rows = [f"p{n},{8 * (n % 10)},{8 * (n // 10)}" for n in range(50)]
    rows[20] = "p20,900,0"
    (tmp_path / "plan.csv").write_text("\n".join(["name,x_um,y_um", *rows]), encoding="utf-8")
    faults = [
        {"kind": "timeout", "at_frame": 100},
        {"kind": "disconnect", "at_frame": 300, "duration_s": 0.2},
        {"kind": "garbage", "at_frame": 500},
        {"kind": "overflow", "at_frame": 50, "every_frames": 410},
        {"kind": "zeros", "at_frame": 70, "every_frames": 390},
    ]
    flaky = {"timeout_s": 0.3, "faults": {"garbage": 53, "disconnect": 401, "timeout": 1009}}
    sink = start(
        instrument={"timeout_s": 0.3},
        simulator={"paced": False, "lively": False, "faults": faults},
        acquisition={"frames_per_scan": 10},
        plan={"particles": tmp_path / "plan.csv"},
        stage=flaky | {"x_um": [-100, 100], "move_timeout_s": 0.3},
        shutter=flaky,
        laser={"switch_on": True, "max_power_mw": 5, "faults": {"disconnect": 90}},
        power_meter={"faults": {"garbage": 60}},
    ).wait()

    measured = {scan.name for scan, _, _ in sink.scans("series")}
    skipped = {note.details["name"]: note.details["reason"] for note in sink.notes("skip")}
    assert measured | set(skipped) == {f"p{n}" for n in range(50)}
    assert "outside the limits" in skipped.pop("p20")
    scene = PicocavityScene()
    for name, reason in skipped.items():
        scene.select_sample(int(name[1:]))
        assert scene.particle.top_counts < 10, reason
        assert "Raman signal" in reason
    reasons = " ".join(gap.reason for gap in sink.of(Gap))
    assert all(device in reasons for device in ("camera", "stage", "laser"))


def test_a_particle_that_keeps_failing_is_skipped_and_a_coarse_stage_is_pointed_out(start, twins):
    stage = twins(PriorTwin(pace=0, travel_um=15))
    limits = {f"{axis}_um": [-50, 50] for axis in "xyz"}
    sink = start(
        acquisition={"frames_per_scan": 2},
        plan={"grid": {"step_um": 10, "columns": 3, "rows": 1}},
        stage=real(stage, **limits),
    ).wait()
    assert names(sink) == ["1", "2"]
    assert "3 faults in a row" in sink.notes("skip")[0].text
    assert sink.warned("too coarse")
