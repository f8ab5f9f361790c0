"""The unattended run: move to a particle, peak up, scan, and go on."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from acquisition.arrays import Array
from acquisition.devices import OutOfReach, Position, Stage
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Metadata, Note, Scan
from acquisition.particles.lists import Particle
from acquisition.runs.feedback import ScanLength
from acquisition.runs.peak_up import NotFound, PeakUp, as_position, peak_up_steps_um
from acquisition.runs.programme import Progress
from acquisition.runs.scanner import OpenScan, Scanner
from acquisition.runs.settings import PLAN_FRAMES_PER_SCAN, PlanSettings

FAULTS_PER_PARTICLE = 3
DRIFT_PARTICLES = 3  # drift is their median offset, so one wrong peak-up misleads no other
FIRST_GUESS_OVERHEAD_S = 2.0


class Plan:
    def __init__(
        self, scanner: Scanner, settings: PlanSettings, particles: Sequence[Particle]
    ) -> None:
        assert scanner.rig.stage is not None
        self._scanner, self._settings, self._particles = scanner, settings, particles
        self._stage: Stage = scanner.rig.stage
        self._listed_um = np.array([(p.x_um, p.y_um, p.z_um or 0.0) for p in particles])
        self._n_frames = scanner.settings.frames_per_scan or PLAN_FRAMES_PER_SCAN
        self._offsets_um: deque[Array] = deque(maxlen=DRIFT_PARTICLES)
        self._focus_um: float | None = None  # for a list without Z: where the stage was found
        self._measured: set[str] = set()
        self._skipped: set[str] = set()
        self._skips_in_a_row = self._n_taken = self._n_faults = self._n_timed = 0
        self._spent_s = self._spent_here_s = 0.0
        self._visit_began_s: float | None = None
        self._recall()
        done = self._measured | self._skipped
        self._to_do = deque(i for i, p in enumerate(particles) if p.name not in done)
        if done and self._to_do:
            self._note(f"The plan resumes at {particles[self._to_do[0]].name}.")

    def _recall(self) -> None:
        """What is done and how far the sample has drifted, from the recording."""
        index_of = {particle.name: index for index, particle in enumerate(self._particles)}
        for item in self._scanner.sink.history():
            if isinstance(item, Note) and item.kind == "skip" and "name" in item.details:
                self._skipped.add(str(item.details["name"]))
            elif isinstance(item, Scan) and item.kind == "series" and item.name in index_of:
                self._measured.add(item.name)
                if item.stage_um is not None and self._settings.peak_up != "off":
                    self._offsets_um.append(item.stage_um - self._listed_um[index_of[item.name]])

    @property
    def done(self) -> bool:
        return not self._to_do

    @property
    def _particle(self) -> Particle:
        return self._particles[self._to_do[0]]

    @property
    def _metadata(self) -> Metadata:
        return {"particle": self._to_do[0] + 1, "n_particles": len(self._particles)}

    def advance(self) -> None:
        clock, n_before = self._scanner.rig.clock, self._n_taken
        self._visit_began_s = began_s = clock()
        try:
            try:
                self._visit()
            finally:
                self._visit_began_s = None
                self._spent_here_s += clock() - began_s
        except (NotFound, OutOfReach) as reason:
            self._skip(str(reason))
            self._check_skips(str(reason))
        except InstrumentError as fault:
            self._n_faults = 0 if self._n_taken > n_before else self._n_faults + 1
            if self._n_faults >= FAULTS_PER_PARTICLE:
                self._skip(f"{self._n_faults} faults in a row. {str(fault).rstrip('.')}")
                self._check_skips(str(fault))
            raise
        else:
            self._go_on()

    def _visit(self) -> None:
        rig, name = self._scanner.rig, self._particle.name
        if self._n_taken >= self._n_frames:  # it was cut short in its extension
            return
        self._scanner.activity = ("moving", name)
        listed_um = self._listed_um[self._to_do[0]]
        rig.move_to(self._expected_um(listed_um))
        if steps_um := peak_up_steps_um(self._settings, self._stage.resolution_um):
            focus = OpenScan("focus", name, self._metadata)
            with self._scanner.opened(focus):
                reach_um = self._reach_um(steps_um)
                found_um = PeakUp(self._scanner, focus, self._settings, steps_um, reach_um).run()
            self._offsets_um.append(found_um - listed_um)
        scan = OpenScan("series", name, self._metadata)
        try:
            if self._settings.feedback:
                rule = ScanLength(self._scanner, self._settings, self._n_frames, self._n_taken)
                if rule.may_extend:
                    scan.end_reason = "extended to its limit"
                self._scanner.take(scan, rule.most_frames, rule)
            else:
                self._scanner.take(scan, self._n_frames - self._n_taken)
        finally:
            self._n_taken += scan.n_taken
            if scan.n_taken:
                self._measured.add(name)
                self._skips_in_a_row = 0

    def _expected_um(self, listed_um: Array) -> Position:
        here_um = self._scanner.rig.position_um()
        assert here_um is not None
        if self._focus_um is None:
            self._start_from(here_um)
        has_z = self._particle.z_um is not None
        offsets_um = self._offsets_um or [(0.0, 0.0, 0.0 if has_z else self._focus_um)]
        x_um, y_um, z_um = as_position(listed_um + np.median(np.array(offsets_um), axis=0))
        # Otherwise the focus is the user's, who may have changed it, and it may have no limits.
        moves_focus = has_z or "z" in self._settings.peak_up
        return x_um, y_um, z_um if moves_focus else here_um[2]

    def _start_from(self, here_um: Position) -> None:
        """A recorded Z is not trusted: the user may have refocused, or the drive been reset."""
        self._focus_um = here_um[2]
        if self._particle.z_um is None:
            try:
                self._stage.limits.check(2, here_um[2])
            except OutOfReach as error:
                raise UserError(
                    f"The plan starts from the present focus, but {error}. "
                    "Focus on the sample, and set the limits around that height."
                ) from error
            for offset_um in self._offsets_um:
                offset_um[2] = here_um[2]
        resolution_um = self._stage.resolution_um[0]
        if "xy" in self._settings.peak_up and resolution_um > self._settings.step_xy_um:
            self._scanner.warn(
                f"The stage moves in steps of {resolution_um:g} µm, too coarse to centre a "
                "particle. Set [stage] xy_resolution_um."
            )

    def _reach_um(self, steps_um: dict[int, float]) -> Position:
        """Twice as far until the drift is known, and never past halfway to a listed neighbour."""
        n_steps = self._settings.search_steps * (1 if self._offsets_um else 2)
        apart_um = np.hypot(*(self._listed_um - self._listed_um[self._to_do[0]]).T[:2])
        halfway_um = apart_um[apart_um > 0].min(initial=np.inf) / 2
        xy_um = min(n_steps * steps_um.get(0, 0.0), float(halfway_um))
        return xy_um, xy_um, n_steps * steps_um.get(2, 0.0)

    def _skip(self, reason: str) -> None:
        particle = self._particle
        where: Metadata = {"name": particle.name, "x_um": particle.x_um, "y_um": particle.y_um}
        what = "the rest of " if particle.name in self._measured else ""
        self._scanner.sink.emit(
            Note(
                "skip",
                f"Skipped {what}{particle.name}: {reason}.",
                self._metadata | where | {"reason": reason},
            )
        )
        self._skipped.add(particle.name)
        self._go_on()

    def _check_skips(self, reason: str) -> None:
        self._skips_in_a_row += 1
        if self._skips_in_a_row >= self._settings.max_skips_in_a_row and not self.done:
            raise UserError(
                f"The plan stopped after {self._skips_in_a_row} skips in a row, the last because: "
                f"{reason.rstrip('.')}. Check the laser, the focus and the positions, or raise "
                "[plan] max_skips_in_a_row. `ramanlive run --resume` carries on."
            )

    def _go_on(self) -> None:
        self._to_do.popleft()
        self._spent_s += self._spent_here_s
        self._n_timed += 1
        self._n_taken = self._n_faults = 0
        self._spent_here_s = 0.0
        self._scanner.rig.reset_dose()
        if self.done:
            n_skipped = len(self._skipped - self._measured)
            self._note(f"The plan is done: {len(self._measured)} measured, {n_skipped} skipped.")

    def _note(self, text: str) -> None:
        self._scanner.sink.emit(Note("info", text))

    def end_scan(self) -> None:
        if self._particle.name in self._measured:
            self._go_on()

    def next_sample(self) -> None:
        if self._particle.name in self._measured:
            self._go_on()
        else:
            self._skip("the user asked for the next particle")

    def measure_once(self, name: str) -> None:
        self._scanner.take(OpenScan("single", name), 1)

    def progress(self) -> Progress:
        """Time left is the mean time of a visit so far, with the planned length as one visit."""
        n_left, began_s = len(self._to_do), self._visit_began_s
        planned_s = self._n_frames * self._scanner.frame_interval_s + FIRST_GUESS_OVERHEAD_S
        visit_s = (planned_s + self._spent_s) / (1 + self._n_timed)
        here_s = self._spent_here_s + (self._scanner.rig.clock() - began_s if began_s else 0.0)
        n_particles = len(self._particles)
        return Progress(
            min(n_particles - n_left + 1, n_particles),
            n_particles,
            max(0.0, n_left * visit_s - min(here_s, visit_s)),
        )
