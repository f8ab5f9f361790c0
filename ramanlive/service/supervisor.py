"""Starts the processes, restarts any that dies, and stops them in order."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO

import msgspec

from acquisition.log import log
from ramanlive.service import terminal
from ramanlive.service.awake import kept_awake
from ramanlive.service.child import STOP_SIGNALS
from ramanlive.service.context import Job
from ramanlive.service.link import Order, Report, Role, encode_job

_TICK_S = 0.05
_MAX_WARM_UP_S = 600.0
_HEALTHY_S = 60.0  # a process that lived this long did not die of its last fault
_MAX_DEATHS = 8
_KILLED = -9  # from outside, which says nothing against the process
_EXIT_TIMEOUT_S = 30.0
# Windows kills all that shares a console when its window is closed. Children that have their own,
# unseen, outlive the supervisor, and so close the shutter.
_OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class _Child:
    """One role, through all its restarts."""

    def __init__(self, role: Role, job: Job, news: queue.SimpleQueue[None]) -> None:
        self.role, self.job, self._news = role, job, news
        self.n_quick_deaths = self.n_crashes = 0
        self.is_finishing = False
        self.restart_at: float | None = None
        self.outcome: Report | None = None  # set once it has no more to do
        self.start()

    def start(self) -> None:
        self.is_ready, self.restart_at, self.started_at = False, None, time.monotonic()
        self._told: set[Order] = set()
        # A fresh interpreter on every platform. -P keeps the user's folders out of the import
        # path, where one named `drivers` would hide ours.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ramanlive.service.child", self.role],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env={**_ENVIRONMENT, **os.environ, "PYTHONIOENCODING": "utf-8"},
            creationflags=_OWN_CONSOLE,
        )
        self._listeners = [
            threading.Thread(target=listen, args=(pipe,), daemon=True)
            for listen, pipe in (
                (self._listen, self.process.stdout),
                (terminal.show, self.process.stderr),
            )
        ]
        for listener in self._listeners:
            listener.start()
        self._write(encode_job(self.job))

    @property
    def has_died(self) -> bool:
        if self.restart_at or self.process.poll() is None:
            return False
        self._hear_last_words()
        return not self.is_given_up

    @property
    def is_given_up(self) -> bool:
        return self.outcome is not None and self.outcome.state == "refused"

    def tell(self, order: Order) -> None:
        if order not in self._told:
            self._told.add(order)
            self._write(f"{order}\n".encode())

    def stop(self) -> None:
        for order in ("finish", "go", "exit"):
            self.tell(order)
        try:
            self.process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._hear_last_words()
        self.close_pipe()

    def close_pipe(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def _hear_last_words(self) -> None:
        for listener in self._listeners:
            listener.join(1)

    def _write(self, line: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # it has died, which `has_died` will show
            self.process.stdin.write(line)

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe as lines:
            for line in lines:
                report = msgspec.json.decode(line, type=Report)
                if report.state == "ready":
                    self.is_ready = True
                elif report.state == "finishing":
                    self.is_finishing = True
                elif self.outcome is None or report.state == "refused":
                    self.outcome = report
                self._news.put(None)
        self._news.put(None)


class Supervisor:
    def __init__(
        self,
        job: Job,
        roles: Sequence[Role],
        close_shutter: Callable[[], None],
        on_monitor_ready: Callable[[], None],
    ) -> None:
        self._job, self._roles = job, roles
        self._close_shutter = close_shutter
        self._on_monitor_ready: Callable[[], None] | None = on_monitor_ready
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._children: dict[Role, _Child] = {}
        self._n_interrupts = 0
        self._said: set[str] = set()
        self._has_begun = False

    def run(self, stay_up: Callable[[dict[Role, Report]], bool]) -> dict[Role, Report]:
        """Until the run is recorded and analysed and, if `stay_up` says so then, until Ctrl-C."""
        with on_stop_signal(self._count_interrupt):
            try:
                for role in self._roles:
                    self._children[role] = _Child(role, self._job, self._news)
                with kept_awake():
                    self._supervise_until(self._is_done)
                acquisition = self._children.get("acquisition")
                is_refused = acquisition is not None and acquisition.is_given_up
                if not (self._n_interrupts or is_refused) and stay_up(self._reports):
                    self._supervise_until(lambda: self._n_interrupts > 0)
            finally:
                self._stop_children()
        return self._reports

    @property
    def _reports(self) -> dict[Role, Report]:
        return {role: child.outcome for role, child in self._children.items() if child.outcome}

    def _count_interrupt(self) -> None:
        self._n_interrupts += 1
        self._news.put(None)

    def _supervise_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            with suppress(queue.Empty):
                self._news.get(timeout=5 * _TICK_S)
            for child in self._children.values():
                if child.has_died:
                    self._plan_restart(child)
                if child.restart_at and time.monotonic() >= child.restart_at:
                    child.start()
            self._give_orders()

    def _is_done(self) -> bool:
        acquisition, processor = self._children.get("acquisition"), self._children.get("processor")
        if acquisition is None:
            return bool(processor and processor.outcome) or self._n_interrupts > 0
        if acquisition.outcome is None:
            return self._n_interrupts > 2
        is_serving = not acquisition.is_given_up
        awaits_analysis = processor is not None and processor.outcome is None
        return not (awaits_analysis and is_serving and self._has_begun) or self._n_interrupts > 1

    def _give_orders(self) -> None:
        acquisition, processor = self._children.get("acquisition"), self._children.get("processor")
        monitor = self._children.get("monitor")
        if monitor and monitor.is_ready and self._on_monitor_ready:
            self._on_monitor_ready()
            self._on_monitor_ready = None
        for child in (monitor, processor):
            if child and child.outcome and child.outcome.error:
                self._say_once(child.outcome.error)
        if acquisition is None:
            return
        if self._n_interrupts:
            acquisition.tell("finish")
            acquisition.tell("go")
            if not self._is_done():
                self._say_once("Stopping. Ctrl-C again does not wait for the analysis to catch up.")
        elif self._has_begun or processor is None or self._has_warmed_up(processor):
            self._has_begun = True
            acquisition.tell("go")

    def _has_warmed_up(self, processor: _Child) -> bool:
        """Or never will: a processor that fails must not keep the frames from being recorded."""
        waited_s = time.monotonic() - processor.started_at
        has_failed = processor.outcome is not None or processor.n_quick_deaths > 0
        return processor.is_ready or has_failed or waited_s > _MAX_WARM_UP_S

    def _plan_restart(self, child: _Child) -> None:
        child.close_pipe()
        lived_s = time.monotonic() - child.started_at
        child.n_quick_deaths = 1 if lived_s > _HEALTHY_S else child.n_quick_deaths + 1
        if child.role == "acquisition":
            self._close_shutter()
            if child.is_finishing or child.outcome:
                child.job = replace(child.job, serve_only=True)
        log.error(f"The {child.role} process died, with status {child.process.returncode}.")
        child.n_crashes += child.process.returncode != _KILLED
        if max(child.n_quick_deaths, child.n_crashes) >= _MAX_DEATHS:
            logs = self._job.recording / "logs"
            reason = f"The {child.role} process kept dying and was given up. See {logs}."
            if child.role != "acquisition" or child.job.serve_only:
                child.outcome = Report("refused", reason)
                return
            child.job = replace(child.job, serve_only=True, abort_reason=reason)
        child.job = replace(child.job, skip_steps=child.n_crashes > 1)
        child.restart_at = time.monotonic() + min(_TICK_S * 2**child.n_quick_deaths, 2.0)

    def _stop_children(self) -> None:
        acquisition = self._children.get("acquisition")
        is_unsafe = acquisition is not None and acquisition.outcome is None
        for role in ("monitor", "processor", "acquisition"):
            if child := self._children.get(role):
                if not (child.is_ready or child.outcome) or self._n_interrupts > 2:
                    child.process.kill()
                child.stop()
        if is_unsafe:
            self._close_shutter()
        terminal.catch_up()  # so that the summary comes last

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            log.info(text)


@contextmanager
def on_stop_signal(handler: Callable[[], None]) -> Iterator[None]:
    previous = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    for number in STOP_SIGNALS:
        is_nohup = number == getattr(signal, "SIGHUP", None) and previous[number] is signal.SIG_IGN
        if not is_nohup:
            signal.signal(number, lambda *_: handler())
    try:
        yield
    finally:
        for number, old_handler in previous.items():
            signal.signal(number, old_handler)
