"""Acquisition and processor apart, on loopback, joined by a relay that stands for the network."""

import socket
import threading
from contextlib import suppress

import numpy as np

from acquisition.bus.keys import create_keys
from ramanlive.service.feeds import read_results
from tests.service.support import assert_same_tracks_as_offline, stored_results
from tests.support import wait_until


class Relay:
    """Forwards the two ports of a feed."""

    def __init__(self, port, target_port):
        self.port = port
        self.is_up, self.overheard, self._links = True, bytearray(), []
        self._listeners = [socket.create_server(("127.0.0.1", self.port + i)) for i in (0, 1)]
        for far_port, listener in enumerate(self._listeners, target_port):
            threading.Thread(target=self._accept, args=(listener, far_port), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._links += self._listeners
        self.cut()

    def cut(self):
        self.is_up = False
        while self._links:
            with self._links.pop() as link, suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener, port):
        with suppress(OSError):
            while near := listener.accept()[0]:
                try:
                    if not self.is_up:
                        raise ConnectionError
                    far = socket.create_connection(("127.0.0.1", port))
                except ConnectionError:
                    near.close()
                    continue
                self._links += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                self.overheard += data
                sink.sendall(data)


def test_a_cut_link_loses_nothing(service, reserve_port, tmp_path):
    create_keys(tmp_path / "keys")
    port = reserve_port()
    (tmp_path / "desk.toml").write_text('[bus]\nkeys = "keys"', encoding="utf-8")
    (tmp_path / "lab.toml").write_text(
        f"[instrument]\nsimulate = true\n[acquisition]\nexposure_s = 0.005\n"
        f'[bus]\nkeys = "keys"\nport = {port}',
        encoding="utf-8",
    )
    lab = service("run", "lab.toml", "--acquire-only").wait_for_frames()
    with Relay(reserve_port(), port) as relay:
        desk = service("process", f"tcp://127.0.0.1:{relay.port}", "--settings", "desk.toml")
        desk.wait_for_monitor()

        def n_analysed():
            with read_results(desk.recording) as results:
                return results.extent().n_frames

        wait_until(lambda: n_analysed() > 100)
        relay.cut()
        lab.wait_for_frames(n_analysed() + 300)
        n_before = n_analysed()
        relay.is_up = True
        wait_until(lambda: n_analysed() > n_before + 300)
        n_recorded = lab.interrupt()["frames_recorded"]
        assert desk.summary()["frames_analysed"] == n_recorded
        assert len(relay.overheard) > 1e6
        assert b"counts" not in relay.overheard

    assert sum(map(len, stored_results(desk.recording))) == n_recorded
    assert np.all(np.diff(np.concatenate([r.time_s for r in stored_results(desk.recording)])) > 0)
    (desk.recording / "results.sqlite").rename(lab.recording / "results.sqlite")
    assert_same_tracks_as_offline(lab.recording)
