"""The web server: its routes, and the checks that keep other sites out."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from env500.table.scene import Json
from env500.table.table import (
    BrowserTable,
    DecisionRequest,
    HandRequest,
    MoveRequest,
    NewMatchRequest,
    Refused,
    TurnRequest,
)

ADDRESS = "127.0.0.1"
LARGEST_REQUEST = 4096  # bytes
_STATIC = Path(__file__).with_name("static")
# Windows takes types from its registry, which often has the wrong one for scripts.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_FOR_A_REPLAY = {"content-security-policy": "sandbox allow-scripts; frame-ancestors 'none'"}


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise OSError(
            f"cannot serve on port {port}: {cause}. Name another with --port, or 0 for any"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply can wait 40 ms
    return listener


class Server(uvicorn.Server):
    def __init__(self, table: BrowserTable, port: int) -> None:
        app = application(table, port)
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_level="error",
                proxy_headers=False,
                timeout_graceful_shutdown=1,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Uvicorn would wait for the requests that are pending, and then log each as an error."""
        for listening in self.servers:
            listening.close()
        for connection in list(self.server_state.connections):
            connection.shutdown()
        for task in (pending := list(self.server_state.tasks)):
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)
        await super().shutdown(sockets)


def application(table: BrowserTable, port: int) -> Starlette:
    async def scene(_: Request) -> Response:
        return _json(table.scene())

    async def choices(_: Request) -> Response:
        return _json(table.choices())

    async def replay(request: Request) -> Response:
        return HTMLResponse(await table.replay(request.path_params["hand"]), headers=_FOR_A_REPLAY)

    routes = [
        _file("/", _STATIC / "index.html"),
        *(_file(f"/{path.name}", path) for path in _STATIC.iterdir() if path.suffix in _TYPES),
        Route("/api/table", scene),
        Route("/api/choices", choices),
        Route("/replay/{hand:int}", replay),
        _post("move", table.move, MoveRequest),
        _post("step", table.step, TurnRequest),
        _post("next", table.next_hand, TurnRequest),
        _post("undo", table.undo, TurnRequest),
        _post("hint", table.hint, TurnRequest),
        _post("new", table.new_match, NewMatchRequest),
        _post("review", table.review, HandRequest),
        _post("verdict", table.verdict, DecisionRequest),
        _post("compare", lambda _: table.compare(), dict),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(_OwnPageOnly, port=port)],
        exception_handlers={Refused: _refusal},
    )


def _json(content: Json, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


async def _refusal(_: Request | None, error: Exception) -> Response:
    assert isinstance(error, Refused)
    return _json({"error": str(error)}, error.status)


def _file(route: str, path: Path) -> Route:
    async def send(_: Request) -> Response:
        return FileResponse(path, media_type=_TYPES[path.suffix])

    return Route(route, send)


def _post(name: str, answer: Callable[[Any], Awaitable[Json]], kind: type) -> Route:
    async def endpoint(request: Request) -> Response:
        body = b""
        async with contextlib.aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                if len(body := body + chunk) > LARGEST_REQUEST:
                    raise Refused(f"A request may have up to {LARGEST_REQUEST} bytes.", 413)
        try:
            asked: object = msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            raise Refused(f"The request is malformed: {error}.", 400) from None
        return _json(await answer(asked))

    return Route(f"/api/{name}", endpoint, methods=["POST"])


class _OwnPageOnly:
    """Another site can send requests here, or point its own name at this address."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (ADDRESS, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        fault = self._fault(scope)
        app = await _refusal(None, Refused(fault, 403)) if fault else self._app
        try:
            await app(scope, receive, send_guarded)
        except (asyncio.CancelledError, ClientDisconnect):
            with contextlib.suppress(RuntimeError):  # if part of the answer has been sent
                await _json({"error": "The table has been closed."}, 503)(
                    scope, receive, send_guarded
                )

    def _fault(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host"), headers.get("origin")
        if host not in self._hosts:
            return f"The table answers only as {ADDRESS} or localhost, on its own port."
        is_own = origin == f"http://{host}" or (origin is None and scope["method"] == "GET")
        site = headers.get("sec-fetch-site", "none")
        # A link from elsewhere may open the page, and do nothing more.
        if not is_own or (site not in ("same-origin", "none") and scope["path"] != "/"):
            return "The table takes requests only from its own page."
        return None
