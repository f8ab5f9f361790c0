import os
import socket
import threading
from contextlib import suppress

import pytest
import zmq

from acquisition.bus.client import Feed, NoAnswerError
from acquisition.bus.keys import create_keys
from acquisition.bus.protocol import Address
from acquisition.bus.server import FeedServer
from acquisition.commands import Pause, SetExposure
from acquisition.errors import UserError
from acquisition.items import Frames
from acquisition.wire import FRAMES_CODEC, Message
from tests.support import wait_until


def receive_frames(subscription, n_frames):
    numbers = []

    def has_all():
        for entry in subscription.receive(0.1):
            if isinstance(entry.item, Frames):
                assert entry.item.counts[0, 0] == entry.frame
                numbers.extend(entry.item.counts[:, -1].tolist())
        return len(numbers) >= n_frames

    wait_until(has_all)
    return numbers


def test_a_late_subscriber_gets_the_first_frame(bus):
    bus.emit(50)
    with bus.feed().follow() as subscription:
        bus.emit(50)
        assert receive_frames(subscription, 100) == list(range(100))


def test_a_stalled_subscriber_fetches_what_was_dropped(bus):
    with bus.feed().follow() as subscription:
        bus.emit(1)
        assert receive_frames(subscription, 1) == [0]
        bus.emit(400, block_frames=20)  # 50 MB: far more than the sockets hold
        assert receive_frames(subscription, 8000) == list(range(1, 8001))


def test_a_cut_link_is_found_without_the_heartbeat_that_aborts_a_stalled_reader(bus):
    with bus.feed().connect(zmq.SUB, bus.address.live) as socket:
        assert (socket.heartbeat_ivl, socket.tcp_keepalive) == (0, 1)


def test_frames_stay_in_order_while_fetching_and_listening_alternate(bus):
    writer = threading.Thread(target=bus.emit, args=(2000,))
    with bus.feed().follow() as subscription:
        writer.start()
        assert receive_frames(subscription, 2000) == list(range(2000))
    writer.join()


def test_a_dropped_last_entry_is_found_in_the_silence_after_it(bus):
    with bus.feed().follow() as subscription:
        bus.emit(1)
        receive_frames(subscription, 1)
        bus.recorder.publish = lambda _: None
        bus.emit(1)
        assert receive_frames(subscription, 1) == [1]


def test_any_range_of_past_frames_is_served(bus):
    bus.emit(10, block_frames=10)
    feed = bus.feed()
    assert [entry.frame for entry in feed.entries(35, 51, ["frames"])] == [30, 40, 50]
    assert feed.scan_at(99).item.axis.unit == "pixel"
    assert (feed.state().extent.n_frames, feed.state().status) == (100, "well")


def test_malformed_live_messages_are_counted_and_skipped(bus):
    with bus.feed().follow() as subscription:

        def is_counted(message):
            before = subscription.n_malformed
            bus.server.publish(message)
            subscription.receive(0.1)
            return subscription.n_malformed > before

        wait_until(lambda: is_counted([b"one part"]))
        wait_until(lambda: is_counted(Message(b"\xff{", b"", b"")))
        bus.emit(3)
        assert receive_frames(subscription, 3) == [0, 1, 2]


def test_malformed_requests_are_counted_and_answered(bus):
    with zmq.Context() as context, context.socket(zmq.REQ) as asker:
        asker.connect(str(bus.address))
        for request in (b"", b"\x80\x04", b'{"request": "fetch", "start": -1}', b"[" * 5000):
            asker.send(request)
            assert "Malformed" in asker.recv_json()["error"]
    assert bus.feed().state().n_malformed == 4


def test_a_control_outside_its_range_is_refused(bus):
    with pytest.raises(UserError, match="exposure_s"):
        bus.feed().send(SetExposure(-1.0))
    bus.feed().send(SetExposure(0.5))
    assert bus.commands == [SetExposure(0.5)]


def test_a_control_that_timed_out_never_arrives_later(make_bus):
    first = make_bus("first")
    first.server.close()
    feed = first.feed(timeout_s=0.05)
    with pytest.raises(NoAnswerError):
        feed.send(Pause())
    second = make_bus("second", address=first.address)
    feed.timeout_s = 60
    feed.state()
    assert second.commands == []


def test_another_run_at_the_same_address_is_not_mixed_in(make_bus):
    first = make_bus("first")
    feed = first.feed()
    feed.state()
    first.server.close()
    make_bus("second", address=first.address)
    with pytest.raises(UserError, match="Another run"):
        wait_until(lambda: state_or_none(feed, timeout_s=1))


def state_or_none(feed, timeout_s):
    feed.timeout_s = timeout_s
    with suppress(NoAnswerError):
        return feed.state()


def test_an_http_request_cannot_pass_as_an_old_zeromq_peer(bus):
    """A web page can make a browser POST any bytes to a loopback port."""
    request = b'{"request": "control", "control": {"command": "pause"}}'
    greeting = b"POST / HTTP/1.1\r\n".ljust(ord("P") + 1)
    with socket.create_connection((bus.address.host, bus.address.port), timeout=60) as peer:
        peer.sendall(greeting.replace(b"PO", b"P\0") + bytes([len(request) + 1, 0]) + request)
        with suppress(ConnectionResetError):
            while peer.recv(1024):
                pass
    assert bus.commands == []


def test_an_address_beyond_loopback_needs_keys(bus):
    everywhere = Address("0.0.0.0", bus.address.port)
    with pytest.raises(UserError, match="ramanlive keys"):
        FeedServer(everywhere, None, bus.recorder.journal, str)
    with pytest.raises(UserError, match="ramanlive keys"):
        Feed(everywhere, FRAMES_CODEC, str)


@pytest.mark.parametrize("stranger", ["no keys", "own client key"])
def test_a_client_without_the_key_gets_neither_data_nor_control(make_bus, tmp_path, stranger):
    keys, other = tmp_path / "keys", tmp_path / "other"
    create_keys(keys)
    create_keys(other)
    (other / "server.key").write_bytes((keys / "server.key").read_bytes())
    bus = make_bus(keys=keys)
    refused = bus.feed(None if stranger == "no keys" else other, timeout_s=0.5)
    with refused.connect(zmq.SUB, bus.address.live) as listener:
        listener.subscribe(b"")
        with pytest.raises(NoAnswerError):
            refused.send(Pause())
        with bus.feed(keys).follow() as subscription:
            bus.emit(5)
            assert receive_frames(subscription, 5) == list(range(5))
        assert not listener.poll(100)
    assert bus.commands == []


def test_keys_are_private_and_never_overwritten(cli, tmp_path):
    assert cli("keys", tmp_path / "keys").exit_code == 0
    secret = tmp_path / "keys" / "server.key_secret"
    before = secret.read_bytes()
    assert os.name == "nt" or secret.stat().st_mode & 0o077 == 0
    assert "already in use" in cli("keys", tmp_path / "keys").stderr
    assert secret.read_bytes() == before


def test_a_feed_still_works_after_ctrl_c_during_a_request(bus, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    feed = bus.feed()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zmq.Socket, "poll", interrupt)
        feed.state()
    feed.send(Pause())
    assert bus.commands == [Pause()]
