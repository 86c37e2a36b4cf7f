"""Handles one request to the console, on its own thread and with its own Memory."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from lib import health
from lib.catalog import recovery
from lib.errors import BadInput, Problem
from lib.memory import Memory
from lib.places import Places
from lib.privacy import pauses
from lib.store.freshness import freshen
from lib.text import clean, nfc
from serve.console import rendering
from serve.console.access import Access, route_of
from serve.console.forms import Submissions
from serve.failures import explain

T = TypeVar("T")
MAX_FORM_BYTES = 4 * 2**20
Fields = ImmutableMultiDict[str, str]


class Missing(BadInput):
    """There is no such thing, or it may not be shown."""


class Paged(NamedTuple, Generic[T]):
    rows: list[T]
    number: int
    has_more: bool


@dataclass
class Visit:
    places: Places
    by_agent: bool
    request: Request
    access: Access
    fields: Fields
    """The form's or, without one, the query's."""
    opened: ExitStack

    @cached_property
    def memory(self) -> Memory:
        """The Memory, opened on first use, so that pages that need no settings work while those are broken."""
        memory = self.opened.enter_context(Memory(self.places, agent=self.by_agent))
        freshen(memory)
        return memory

    def __getitem__(self, name: str) -> str:
        """Returns a part of the path or a field, or "" if there is none."""
        return nfc(clean(self.request.path_params.get(name) or self.fields.get(name) or "")).strip()

    def number(self, name: str, default: int) -> int:
        if not (typed := self[name]):
            return default
        if not typed.isdecimal() or len(typed) > 12:
            raise BadInput(f"{typed!r} does not fit {name!r}; give a whole number.")
        return int(typed)

    def paged(self, size: int, rows_from: Callable[[int, int], Iterable[T]], default: int = 1) -> Paged[T]:
        """Returns the rows of the page asked for, or of `default`. `rows_from` takes an offset and a limit."""
        number = max(1, self.number("page", default))
        rows = list(islice(rows_from((number - 1) * size, size + 1), size + 1))
        return Paged(rows[:size], number, len(rows) > size)

    def here(self, **changes: object) -> str:
        """Returns this page's address with some of its query changed."""
        return rendering.url(route_of(self.request), **{**self.request.query_params, "page": "", **changes})

    def show(self, template: str, error: Problem | None = None, /, **values: object) -> Response:
        """Renders a page. With an `error`, its form is still filled in."""
        paused = pauses.current(self.places)
        common = {"visit": self, "zone": self.memory.zone, "paused": paused, "error": error and str(error)}
        return rendering.page(template, 400 if error else 200, **common, **values)


Handler = Callable[[Visit], Response]


def go_to(path: str, **query: object) -> Response:
    """Returns the redirect with which a form answers once it has acted, so that reloading does not repeat it."""
    return RedirectResponse(rendering.url(path, **query), 303)


def _problem(status: int, message: object) -> Response:
    return rendering.page("problem", status, message=health.sentence(message))


class Console(NamedTuple):
    places: Places
    access: Access
    by_agent: bool
    submissions: Submissions

    def endpoint(self, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            fields: Fields = request.query_params
            if request.method == "POST":
                length = request.headers.get("content-length", "")
                if not length.isdecimal() or int(length) > MAX_FORM_BYTES:
                    return _problem(413, f"A form may hold up to {MAX_FORM_BYTES // 2**20} MiB; go back and send less.")
                form = await request.form(max_files=0, max_part_size=MAX_FORM_BYTES)
                fields = ImmutableMultiDict([(name, str(value)) for name, value in form.multi_items()])
                if not self.access.is_our_form(fields.get("key", "")):
                    return _problem(403, "This form did not come from the console; load its page again.")
                act = partial(self._answer, handler, request, fields)
                return await run_in_threadpool(self.submissions.once, request.scope["path"], fields.multi_items(), act)
            return await run_in_threadpool(self._answer, handler, request, fields)

        return respond

    def _answer(self, handler: Handler, request: Request, fields: Fields) -> Response:
        try:
            return recovery.retrying(partial(self._handle, handler, request, fields), self.places)
        except Problem as problem:
            return _problem(404 if isinstance(problem, Missing) else 400 if problem.code == 2 else 503, problem)
        except Exception as error:
            return _problem(500, explain(error))

    def _handle(self, handler: Handler, request: Request, fields: Fields) -> Response:
        # The bearer token is what agents are given, so whoever sends it is taken for one.
        by_agent = self.by_agent or self.access.has_bearer(request)
        with ExitStack() as opened:
            return handler(Visit(self.places, by_agent, request, self.access, fields, opened))
