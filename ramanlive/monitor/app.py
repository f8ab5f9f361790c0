"""The monitor's routes."""

import copy
import mimetypes
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from acquisition.bus.client import NoAnswerError
from acquisition.bus.protocol import MAX_REQUEST_BYTES
from acquisition.commands import Command
from acquisition.errors import UserError
from ramanlive.monitor.guard import Guard
from ramanlive.monitor.message import encode
from ramanlive.monitor.page import Page
from ramanlive.monitor.run.watch import Watch
from ramanlive.monitor.views.detail import event_detail
from ramanlive.monitor.views.status import controls, status

# Windows takes these from its registry, where they can be wrong. A browser then refuses the file.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_command_decoder: msgspec.json.Decoder[Command] = msgspec.json.Decoder(Command)


def make_app(watch: Watch) -> ASGIApp:
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = Starlette(
        routes=[
            WebSocketRoute("/api/live", _live),
            Route("/api/bus", _bus),
            Route("/api/status", _status),
            Route("/api/events/{scan:int}/{event:int}", _event),
            Route("/api/command", _command, methods=["POST"]),
            WebSocketRoute("/{other:path}", WebSocket.close),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ],
        exception_handlers={UserError: _refused, NoAnswerError: _refused},
    )
    app.state.watch = watch
    return Guard(app, watch.context.access)


def _refused(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503 if isinstance(error, NoAnswerError) else 409)


async def _live(socket: WebSocket) -> None:
    await Page(socket, socket.app.state.watch).serve()


def _bus(request: Request) -> Response:
    context = request.app.state.watch.context
    return JSONResponse({"frames": str(context.frames), "results": str(context.results)})


def _status(request: Request) -> Response:
    content = msgspec.json.encode(status(request.app.state.watch, request.scope["role"]))
    return Response(content, media_type="application/json")


def _event(request: Request) -> Response:
    watch: Watch = request.app.state.watch
    with watch.lock:
        summary = copy.copy(watch.findings.find(**request.path_params))
    if summary is None:
        raise HTTPException(404, "The monitor knows no such event.")
    with watch.results() as feed:
        return Response(encode(event_detail(feed, summary)), media_type="application/octet-stream")


async def _command(request: Request) -> Response:
    watch: Watch = request.app.state.watch
    if request.scope["role"] != "control":
        raise HTTPException(403, "This link only views the run. Use the control link.")
    # A form on another site cannot send this type, even from a browser that sends no Origin.
    if not request.headers.get("content-type", "").startswith("application/json"):
        raise HTTPException(415, "Send the command as application/json.")
    length = request.headers.get("content-length")
    if length is None or int(length) > MAX_REQUEST_BYTES:
        raise HTTPException(413, f"A command states its length, at most {MAX_REQUEST_BYTES} bytes.")
    try:
        command = _command_decoder.decode(await request.body())
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The command was not understood: {error}") from error
    if command.name not in controls(watch, "control"):
        raise UserError(f"`{command.name}` does not apply to this run.")
    with watch.frames() as feed:
        await run_in_threadpool(feed.send, command)
    return Response(status_code=204)
