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
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from env500.table.scores import Json
from env500.table.table import (
    BrowserTable,
    DecisionRequest,
    HandRequest,
    MoveRequest,
    NewMatchRequest,
    Refused,
    StepRequest,
    TurnRequest,
)

_Answer = Callable[[Request], Awaitable[Response]]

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
_FOR_A_REPLAY = {"content-security-policy": "sandbox allow-scripts; frame-ancestors 'self'"}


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
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,  # its own would close every other library's log
            log_level="error",
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Uvicorn would wait for the requests that are pending, and then log each as an error."""
        for task in self.server_state.tasks:
            task.cancel()
        await super().shutdown(sockets)


def application(table: BrowserTable, port: int) -> Starlette:
    async def scene(_: Request) -> Response:
        return _json(table.scene())

    async def choices(_: Request) -> Response:
        return _json(table.choices())

    async def replay(request: Request) -> Response:
        try:
            page = await table.replay(request.path_params["hand"], "rival" in request.query_params)
        except Refused as refusal:  # a person may be looking at this address
            return PlainTextResponse(str(refusal), refusal.status)
        return HTMLResponse(page, headers=_FOR_A_REPLAY)

    gets = {f"/{path.name}": _file(path) for path in _STATIC.iterdir() if path.suffix in _TYPES}
    gets["/"] = gets["/index.html"]
    gets |= {"/api/table": scene, "/api/choices": choices, "/replay/{hand:int}": replay}
    posts = {
        "/api/move": _post(table.move, MoveRequest),
        "/api/step": _post(table.step, StepRequest),
        "/api/next": _post(table.next_hand, TurnRequest),
        "/api/undo": _post(table.undo, TurnRequest),
        "/api/hint": _post(table.hint, TurnRequest),
        "/api/new": _post(table.new_match, NewMatchRequest),
        "/api/review": _post(table.review, HandRequest),
        "/api/verdict": _post(table.verdict, DecisionRequest),
        "/api/compare": _post(lambda _: table.compare(), dict),
    }
    routes = [
        Route(path, _guarded(answer, port), methods=["POST" if path in posts else "GET"])
        for path, answer in (gets | posts).items()
    ]
    return Starlette(routes=routes)


def _json(content: Json, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _file(path: Path) -> _Answer:
    async def answer(_: Request) -> Response:
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    return answer


def _post(act: Callable[[Any], Awaitable[Json]], kind: type) -> _Answer:
    async def answer(request: Request) -> Response:
        body = b""
        async with contextlib.aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) > LARGEST_REQUEST:
                    raise Refused(f"A request may have up to {LARGEST_REQUEST} bytes.", 413)
        try:
            asked: object = msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            raise Refused(f"The request is malformed: {error}.", 400) from None
        return _json(await act(asked))

    return answer


def _guarded(answer: _Answer, port: int) -> _Answer:
    async def endpoint(request: Request) -> Response:
        try:
            _require_own_page(request, port)
            response = await answer(request)
        except Refused as refusal:
            response = _json({"error": str(refusal)}, refusal.status)
        except (asyncio.CancelledError, ClientDisconnect):
            response = _json({"error": "The table has been closed."}, 503)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return endpoint


def _require_own_page(request: Request, port: int) -> None:
    """Another site can send requests here, or point its own name at this address."""
    host, origin = request.headers.get("host"), request.headers.get("origin")
    if host not in [f"{name}:{port}".removesuffix(":80") for name in (ADDRESS, "localhost")]:
        raise Refused(f"The table answers only as {ADDRESS} or localhost, on its own port.", 403)
    is_own = origin == f"http://{host}" or (origin is None and request.method == "GET")
    is_linked = request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    # A link from elsewhere may open the page, and do nothing more.
    if not is_own or (is_linked and request.url.path != "/"):
        raise Refused("The table takes requests only from its own page.", 403)
