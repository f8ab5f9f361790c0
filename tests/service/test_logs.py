import io
import subprocess
import sys
import threading
from types import SimpleNamespace

from ramanlive.service import terminal


def test_without_any_set_up_a_warning_goes_to_standard_error_and_chatter_nowhere():
    script = "from acquisition.log import log; log.info('chatter'); log.warning('trouble', n=1)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == ""
    assert "trouble" in done.stderr
    assert "chatter" not in done.stderr


def test_a_paused_terminal_holds_up_no_child_and_keeps_a_bounded_backlog(monkeypatch):
    resumed, shown = threading.Event(), []
    paused = SimpleNamespace(write=lambda line: resumed.wait() and shown.append(line), flush=list)
    monkeypatch.setattr(sys, "stderr", paused)
    try:
        terminal.show(io.BytesIO("5 µm\r\n".encode() * 11_000))
    finally:
        resumed.set()
        terminal.catch_up()
    assert shown == ["5 µm\n"] * 10_000
