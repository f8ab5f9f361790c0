import json
import logging
import mimetypes
import socket

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from acquisition.commands import Pause
from acquisition.errors import UserError
from ramanlive.monitor.access import Access
from ramanlive.monitor.settings import MonitorSettings

PATHS = ["", "js/main.js", "api/bus", "api/status"]


def post(run, url, command, **headers):
    headers = {"Content_Type": "application/json", **headers}
    body = command if isinstance(command, bytes) else json.dumps(command)
    return run.request(url + "api/command", "POST", body, **headers)[0]


def socket_status(run, url, host=None, origin=None):
    """The handshake's status. Whatever `host` is claimed, the connection is to our own server."""
    uri = url.replace("http", "ws", 1).replace("127.0.0.1", host or "127.0.0.1") + "api/live"
    try:
        with connect(uri, sock=run.socket(), origin=origin):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_the_default_is_loopback_with_no_token():
    access = Access.create(MonitorSettings(port=0))
    assert access.host == "127.0.0.1"
    assert access.control_url == f"http://127.0.0.1:{access.port}/"
    assert access.view_url is None


def test_a_busy_port_is_named_with_its_remedy():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match=f"{port}.*--port"):
            Access.create(MonitorSettings(port=port))


def test_a_foreign_host_or_origin_is_refused_on_every_route(run):
    url, port = run.url(), run.access.port
    foreign = [
        {"Host": f"elsewhere.example:{port}"},
        {"Host": f"localhost.elsewhere.example:{port}"},
        {"Host": f"192.0.2.1:{port}"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
    ]
    for headers in foreign:
        assert [run.request(url + path, **headers)[0] for path in PATHS] == [403] * len(PATHS)
        assert post(run, url, {"command": "pause"}, **headers) == 403
    assert socket_status(run, url, host="elsewhere.example") == 403
    assert socket_status(run, url, origin="http://elsewhere.example") == 403
    assert run.frames.commands == []

    assert [run.request(url + path, Host=f"localhost:{port}")[0] for path in PATHS] == [200] * 4
    assert socket_status(run, url, origin=url.rstrip("/")) == 101
    assert post(run, url, {"command": "pause"}, Origin=url.rstrip("/")) == 204
    assert run.frames.commands == [Pause()]


def test_no_other_site_can_frame_the_page(run):
    assert "frame-ancestors 'none'" in run.request(run.url())[2]["Content-Security-Policy"]


def test_a_wrong_media_type_in_the_registry_does_not_reach_the_browser(scripted):
    for suffix in (".js", ".css"):
        mimetypes.add_type("text/plain", suffix)
    run = scripted()
    for path, media_type in (("js/main.js", "text/javascript"), ("css/theme.css", "text/css")):
        assert run.request(run.url() + path)[2].get_content_type() == media_type


def test_a_bad_command_is_refused_and_reaches_nothing(run):
    url = run.url()
    assert post(run, url, {"command": "pause"}, Content_Type="text/plain") == 415
    assert post(run, url, b"{") == 400
    assert post(run, url, {"command": "exposure", "exposure_s": -1}) == 400
    assert post(run, url, {"command": "seek", "frame": 3}) == 409
    assert post(run, url, {"command": "finish"}) == 409
    assert post(run, url, b"", Content_Length="999999999") == 413
    assert run.request(url + "api/events/0/0")[0] == 404
    assert run.frames.commands == []


def test_the_feeds_can_be_found_from_the_monitor(run):
    found = json.loads(run.request(run.url() + "api/bus")[1])
    assert found == {"frames": str(run.frames.address), "results": str(run.results.address)}


def test_the_lab_network_needs_a_token_and_only_one_link_controls(scripted, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.ERROR, "websockets.client")
    caplog.handler.setLevel(logging.DEBUG)
    run = scripted(lab_network=True)
    bare = f"http://127.0.0.1:{run.access.port}/"
    for url in (bare, bare + "wrong/", bare + "%C3%A9/"):
        assert [run.request(url + path)[0] for path in PATHS] == [403] * len(PATHS)
        assert socket_status(run, url) == 403
        assert post(run, url, {"command": "pause"}) == 403

    view, control = run.url("view"), run.url("control")
    assert [run.request(view + path)[0] for path in PATHS] == [200] * len(PATHS)
    assert run.request(view.rstrip("/"))[2]["Location"] == view
    assert run.request(view, Host="192.0.2.1:8750")[0] == 200
    assert run.request(control, Host="elsewhere.example")[0] == 403
    assert socket_status(run, view) == 101
    assert post(run, view, {"command": "marker"}) == 403
    assert run.frames.commands == []
    assert post(run, control, {"command": "pause"}) == 204

    written = caplog.text + "".join(capfd.readouterr()) + repr(run.access)
    assert not any(token in written for token in run.access.tokens.values())
