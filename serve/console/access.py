"""Authentication and the checks of Host and Origin. Every request passes `Guard` first, MCP's included."""

import hmac
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lib import locks
from lib.errors import BadInput
from lib.files import write_atomic
from lib.places import Places
from serve.console import rendering

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_OPEN = ("/health", "/static/console.css", "/static/icon.svg")
_COOKIE_SECONDS = 30 * 86400
_HEADERS = {
    b"content-security-policy": b"default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    b"base-uri 'none'; frame-ancestors 'none'",
    b"cache-control": b"no-store",  # what is forgotten must not live on in a browser's cache
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",  # under no-referrer, our own forms would send `Origin: null`
    b"x-content-type-options": b"nosniff",
    b"x-dns-prefetch-control": b"off",
}


class Token(NamedTuple):
    value: str
    origin: str
    """Says where it came from, and how to revoke it."""


def token(places: Places) -> Token:
    """Returns the token from EPISODIC_TOKEN or else from this machine's file, which is created on first use."""
    found, source, cure = os.environ.get("EPISODIC_TOKEN", "").strip(), "EPISODIC_TOKEN", "change that variable"
    if not found:
        file = places.state / "token"
        with locks.hold(places.state, "token"):
            if not file.exists():
                write_atomic(file, f"{secrets.token_urlsafe(32)}\n".encode())
            file.chmod(0o600)
        found, source, cure = file.read_text("utf-8-sig", "replace").strip(), str(file), "delete that file"
    if not re.fullmatch(r"[!-~]{16,512}", found):
        raise BadInput(f"{source} must hold 16 to 512 ASCII characters with no space; mend it, or remove it.")
    return Token(found, f"from {source} (to revoke it, {cure} and restart)")


def route_of(request: Request) -> str:
    """Returns the request's path without the browser's prefix."""
    return str(request.scope["path"]).removeprefix(request.scope.get("root_path", ""))


def _name_in(address: str) -> str:
    """Returns the host of `name`, `name:port` or `[::1]:port`, and "" for anything else."""
    match = re.fullmatch(r"(?:([\w.-]+)|\[([\da-f:.]+)\])(?::\d{1,5})?", address.lower(), re.ASCII)
    return match[1] or match[2] if match else ""


def host_name(typed: str) -> str:
    """Returns the host in a name, an address or a URL that a user gave."""
    address = typed.strip().rpartition("://")[2].rstrip("/")
    if name := _name_in(address) or _name_in(f"[{address}]"):
        return name
    raise BadInput(f"{typed!r} is not a host; give one name or address, like nas.local or 192.168.1.20.")


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


class Access:
    def __init__(self, token: str, names: Iterable[str] = ()) -> None:
        self.token, self.names = token, {*LOOPBACK, *names}
        self.agent_token = self._derived("agent")[:43]
        """Works only as a bearer token, so an agent that is given it cannot sign in and see private kinds."""

    def _derived(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()

    def prefix(self, request: Request) -> str:
        """The secret path under which a browser sees the console, and to which its cookie is limited.

        A browser sends a cookie to every port of a host, but only for addresses under the cookie's path. Another server
        on the host cannot guess this one. A secret name under .localhost would do too, if every Safari resolved it.
        """
        return "/" + self._derived(f"prefix {request.headers['host'].lower()}")[:24]

    def cookie(self, request: Request) -> tuple[str, str]:
        """Returns the cookie's name and value. Neither reveals the token, and another server cannot guess the name."""
        prefix = self.prefix(request)
        return f"episodic-{self._derived(f'name {prefix}')[:8]}", self._derived(f"session {prefix}")

    def has_cookie(self, request: Request) -> bool:
        name, value = self.cookie(request)
        return _same(request.cookies.get(name, ""), value)

    def has_bearer(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and any(_same(given.strip(), one) for one in (self.token, self.agent_token))

    def form_key(self, serial: str = "") -> str:
        """Returns a CSRF token. Every form that changes something carries a new one."""
        serial = serial or secrets.token_hex(8)
        return f"{serial}.{self._derived(f'form {serial}')}"

    def is_our_form(self, given: str) -> bool:
        return given.isascii() and _same(given, self.form_key(given.partition(".")[0]))


def _is_own_origin(request: Request) -> bool:
    """Whether the request's Origin is absent or ours.

    The port must match; the scheme need not, so that a proxy works.
    """
    if (origin := request.headers.get("origin")) is None:
        return True
    with suppress(ValueError):
        return urlsplit(origin).netloc.lower() == request.headers["host"].lower()
    return False


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS.items()]
            await send(message)

        instead = self._intercept(Request(scope)) if scope["type"] == "http" else None
        outer = rendering.prefix.set(scope.get("root_path", ""))
        try:
            await (instead or self.app)(scope, receive, send_with_headers)
        finally:
            rendering.prefix.reset(outer)

    def _intercept(self, request: Request) -> Response | None:
        """Returns the response that refuses or signs in a request, or None if it may pass.

        A request under the browser's prefix gets that as its `root_path`.
        """
        access = self.access
        if _name_in(request.headers.get("host", "")) not in access.names:
            return PlainTextResponse("This host name is not allowed; start `episodic serve` with --allow-host.\n", 421)
        if not _is_own_origin(request):
            return PlainTextResponse("Requests from other sites are refused.\n", 403)
        prefix = access.prefix(request)
        if is_prefixed := _same("/".join(request.scope["path"].split("/")[:2]), prefix):
            request.scope["root_path"] = prefix
        path = route_of(request)
        if path in _OPEN or access.has_bearer(request):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if path.rstrip("/") == "/mcp":
            return PlainTextResponse("Send the `Authorization` header that `episodic serve` printed.\n", 401, challenge)
        given = request.query_params.get("token")
        if given and request.method == "GET" and _same(given.strip(), access.token):
            return self._sign_in(request)
        if is_prefixed and access.has_cookie(request):
            return None
        locked = rendering.page("locked", 401, was_wrong=bool(given))
        locked.headers.update(challenge)
        return locked

    def _sign_in(self, request: Request) -> Response:
        """Sets the cookie, and redirects so that the token leaves the address bar."""
        rest = {name: value for name, value in request.query_params.items() if name != "token"}
        prefix = self.access.prefix(request)
        response = RedirectResponse(prefix + rendering.url(route_of(request), **rest), 303)
        is_https = request.url.scheme == "https"
        response.set_cookie(*self.access.cookie(request), _COOKIE_SECONDS, path=prefix, httponly=True, secure=is_https)
        return response
