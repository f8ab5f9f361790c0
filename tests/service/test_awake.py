from types import SimpleNamespace

import pytest

from ramanlive.service import awake


def test_windows_is_held_awake_and_let_go_whatever_happens(monkeypatch):
    states = []
    kernel32 = SimpleNamespace(SetThreadExecutionState=lambda state: states.append(state.value))
    monkeypatch.setattr(awake, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("ctypes.windll", SimpleNamespace(kernel32=kernel32), raising=False)
    with pytest.raises(ZeroDivisionError), awake.kept_awake():
        states.append(1 / 0)
    assert states == [0x80000001, 0x80000000]
