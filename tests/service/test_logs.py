import io
import json
import logging
import subprocess
import sys
import threading
from types import SimpleNamespace

from acquisition.log import log
from ramanlive.logs import configure_logging
from ramanlive.service import terminal


def test_without_any_set_up_a_warning_goes_to_standard_error_and_chatter_nowhere():
    script = "from acquisition.log import log; log.info('chatter'); log.warning('trouble', n=1)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", "trouble\n")


def test_the_console_gets_a_sentence_and_the_file_its_fields_and_traceback_too(tmp_path, capsys):
    configure_logging(tmp_path / "log.jsonl")
    try:
        log.warning("100% of it.", frame=3)
        log.error("It failed.", exc_info=ValueError("why"))
    finally:
        logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    warning, error, cause = capsys.readouterr().err.splitlines()
    assert (warning[9:], error[9:]) == ("Warning: 100% of it.", "Error: It failed.")
    first, second = map(json.loads, (tmp_path / "log.jsonl").read_bytes().splitlines())
    assert (first["event"], first["level"], first["frame"]) == ("100% of it.", "warning", 3)
    assert cause == second["exception"] == "ValueError: why"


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
