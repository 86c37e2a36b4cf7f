"""The routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from lib.places import Places
from lib.work import wake
from serve.console import rendering
from serve.console.access import Access, Guard
from serve.console.forms import Submissions
from serve.console.pages import (
    forget,
    hints,
    overview,
    privacy,
    reading,
    search,
    sources,
    summaries,
    timeline,
    transcript,
    types,
    why,
)
from serve.console.visit import Console, Handler
from serve.mcp import server

WAKE_EVERY_SECONDS = 60

PAGES: dict[str, Handler] = {
    "/": overview.overview,
    "/timeline": timeline.timeline,
    "/suggestions/{id}": timeline.suggestion,
    "/search": search.search,
    "/why": why.why,
    "/project": reading.project,
    "/person": reading.person,
    "/episodes/{id}": reading.document,
    "/episodes/{id}/transcript": transcript.transcript,
    "/knowledge/{id}": reading.document,
    "/raw/{path:path}": reading.file,
    "/wiki": reading.wiki,
    "/wiki/{path:path}": reading.wiki,
    "/summaries": summaries.listing,
    "/summaries/{id}": summaries.summary,
    "/jobs/{id}": summaries.job,
    "/types": types.listing,
    "/types/{name:path}": types.one,
    "/hints": hints.listing,
    "/sources": sources.sources,
    "/privacy": privacy.privacy,
    "/forget/{id}": forget.show,
}
FORMS: dict[str, Handler] = {
    "/suggestions/{id}": timeline.dismiss,
    "/summaries": summaries.ask,
    "/types": types.create,
    "/types/{name:path}": types.append,
    "/pause": privacy.pause,
    "/resume": privacy.resume,
    "/exclude": privacy.exclude,
    "/forget": forget.ask,
    "/forget/{id}": forget.confirm,
}


async def _keep_waking(places: Places) -> None:
    while True:
        with suppress(OSError):  # a full disk shows on the overview, and may be gone by next time
            await asyncio.to_thread(wake.wake, places)
        await asyncio.sleep(WAKE_EVERY_SECONDS)


async def _health(_: Request) -> Response:
    return PlainTextResponse("ok\n")


async def _no_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = "There is no such page." if error.status_code == 404 else f"The request was refused: {error.detail}"
    response = rendering.page("problem", error.status_code, message=message)
    response.headers.update(error.headers or {})
    return response


def build(places: Places, access: Access, *, by_agent: bool, timeline: bool = False, write: bool = False) -> ASGIApp:
    tools = server.build(timeline, write)
    # With no sessions, a restart disturbs no client, and no open stream delays a stop. Guard checks Host and Origin.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    mcp = tools.streamable_http_app(stateless_http=True, json_response=True, transport_security=unchecked)
    console = Console(places, access, by_agent, Submissions())

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        waking = asyncio.create_task(_keep_waking(places))
        async with tools.session_manager.run():
            yield
        waking.cancel()

    routes = [
        Route("/health", _health),
        Route("/mcp", mcp, methods=["POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        *(Route(path, console.endpoint(handler)) for path, handler in PAGES.items()),
        *(Route(path, console.endpoint(handler), methods=["POST"]) for path, handler in FORMS.items()),
    ]
    return Guard(Starlette(routes=routes, lifespan=lifespan, exception_handlers={HTTPException: _no_route}), access)
