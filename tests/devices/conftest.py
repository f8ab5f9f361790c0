from types import SimpleNamespace

import pytest
from serial.urlhandler import protocol_socket


@pytest.fixture(autouse=True)
def quick_hang_up(monkeypatch):
    """pyserial rests for 0.3 s after closing a socket, which only slows these tests."""
    monkeypatch.setattr(protocol_socket, "time", SimpleNamespace(sleep=lambda _: None))
