"""The user's commands and the processor's feedback, as a run meets them."""

import queue
from collections import deque
from collections.abc import Callable

from acquisition import commands
from acquisition.commands import Command, Feedback

type Clock = Callable[[], float]  # monotonic seconds

_REASONS = {
    "finish": "finished",
    "pause": "paused",
    "stop": "stopped",
    "exposure": "exposure changed",
    "next_particle": "next particle",
    "measure": "interrupted to measure once",
    "reference": "interrupted to take a reference",
}
CONTROLS = ("start", *(name for name in _REASONS if name != "finish"))
_URGENT = (commands.Finish, commands.Pause, commands.Stop)


class Interrupted(Exception):
    """The work in hand must give way to a command. The message says why."""


class Controls:
    """Commands wait here in the order they came, until the work in hand has given way."""

    def __init__(self, inbox: queue.Queue[Command], clock: Clock) -> None:
        self._inbox = inbox
        self._clock = clock
        self._pending: deque[Command] = deque()
        self.finishing = False
        self.running = False
        self.feedback: Feedback | None = None
        self.feedback_at_s = -float("inf")

    def collect(self, wait_s: float = 0.0) -> None:
        """Empty the inbox, first waiting up to `wait_s` for something to arrive."""
        if wait_s > 0:
            try:
                self._accept(self._inbox.get(timeout=wait_s))
            except queue.Empty:
                return
        while not self._inbox.empty():
            self._accept(self._inbox.get_nowait())

    def _accept(self, command: Command) -> None:
        if isinstance(command, Feedback):
            self.feedback, self.feedback_at_s = command, self._clock()
        elif isinstance(command, commands.Finish):
            self.finishing = True
            self._pending.appendleft(command)
        elif command.name in CONTROLS:
            needless = isinstance(command, commands.Start) and self.running and not self._pending
            if not needless:
                self._pending.append(command)

    def interruption(self, only_urgent: bool = False) -> str | None:
        """Why the work in hand should end, if it should."""
        self.collect()
        for command in self._pending:
            if command.name in _REASONS and (not only_urgent or isinstance(command, _URGENT)):
                return _REASONS[command.name]
        return None

    def give_way(self, only_urgent: bool = False) -> None:
        if reason := self.interruption(only_urgent):
            raise Interrupted(reason)

    def next_command(self) -> Command | None:
        self.collect()
        return self._pending.popleft() if self._pending else None
