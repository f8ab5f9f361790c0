"""The check that every request and WebSocket passes before it reaches the monitor."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ramanlive.monitor.access import Access, Role

RESPONSE_HEADERS = {
    # No other site may frame the controls, and the page can load nothing from elsewhere.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    """Refuses foreign hosts, foreign origins and wrong tokens, and sets `scope["role"]`."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        role: Role | None = "control"
        root_path = ""
        if self._access.tokens:
            token = scope["path"].removeprefix("/").partition("/")[0]
            role, root_path = self._access.role_of(token), f"/{token}"

        app = self._app
        if reason := self._refusal(Headers(scope=scope), role):
            app = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()
        await app({**scope, "role": role, "root_path": root_path}, receive, send_with_headers)

    def _refusal(self, headers: Headers, role: Role | None) -> str | None:
        host = headers.get("host", "").lower()
        name, _, port = host.partition(":")
        if not self._access.knows_host(name) or (port and not port.isdecimal()):
            return "The monitor does not answer to this name. Use the link that ramanlive printed."
        own_origin = f"http://{host}"
        if headers.get("origin", own_origin).lower() != own_origin:
            return "The monitor takes no requests from other sites."
        if role is None:
            return "This link's token is missing or old. Use the link that ramanlive printed."
        return None
