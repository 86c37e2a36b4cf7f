"""One HTTP exchange, bounded in size and in time, and what either route makes of it."""

import socket
from collections.abc import Callable
from typing import NamedTuple

import httpx

from lib import http
from lib.errors import Problem
from recording.web import address

MAX_BYTES = 10 * 2**20
SECONDS = 60
MAX_REDIRECTS = 10


class FetchFailed(Problem):
    def __init__(self, message: str) -> None:
        super().__init__(message, code=4)


class FetchedPage(NamedTuple):
    title: str
    content: str
    via: str
    stand_in: str = ""
    """What the site showed instead of the page, such as "a CAPTCHA"."""


class HttpReply(NamedTuple):
    status: int
    headers: httpx.Headers
    data: bytes
    url: httpx.URL

    @property
    def media(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()


Forward = Callable[[HttpReply], str | None]


def resolve(host: str) -> list[str]:
    """Returns a host's addresses, or none. A name that has no address here may still have one for Reader."""
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except OSError:
        return []


def is_private_host(host: str) -> bool:
    """Whether a host is private. Its name is looked up only if the spelling does not tell."""
    return address.is_private(host) or (not address.literal(host) and address.is_private(host, resolve(host)))


def download(
    who: str, url: str, headers: dict[str, str], post: dict[str, str] | None = None, forward: Forward = lambda _: None
) -> HttpReply:
    """Makes one request. Errors name `who` and never the URL or a header, which may hold credentials.

    `forward` may find another address in a reply, which is then followed as a redirect.
    """
    try:
        with httpx.Client(timeout=SECONDS, headers={"User-Agent": "episodic", **headers}) as client:
            request = client.build_request("POST" if post else "GET", url, json=post)
            return http.within(SECONDS, lambda: _follow(who, client, request, forward))
    except (httpx.TimeoutException, TimeoutError):
        raise FetchFailed(f"{who} did not finish answering within {SECONDS} seconds; try again later.") from None
    except httpx.ConnectError as error:
        raise FetchFailed(f"{who} cannot be reached ({error}); check the address and the network.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise FetchFailed(f"The exchange with {who} failed ({type(error).__name__}); check the address.") from None


def _follow(who: str, client: httpx.Client, request: httpx.Request, forward: Forward) -> HttpReply:
    """Sends the request and follows its redirects, since httpx would read each one's body with no limit."""
    for _ in range(MAX_REDIRECTS + 1):
        response = client.send(request, stream=True)
        following = response.next_request
        if not following:
            reply = HttpReply(response.status_code, response.headers, _read(who, response), response.url)
            if not (url := forward(reply)):
                return reply
            following = client.build_request("GET", url)
            same_origin = (following.url.scheme, following.url.netloc) == (request.url.scheme, request.url.netloc)
            if same_origin and "authorization" in request.headers:
                following.headers["authorization"] = request.headers["authorization"]
        response.close()
        here, there = (each.url.raw_host.decode().rstrip(".") for each in (request, following))
        if there and there != here and is_private_host(there) and not is_private_host(here):
            raise FetchFailed(f"{who} leads to the private address {there}; if you want that page, give its own URL.")
        request = following
    raise FetchFailed(f"{who} redirected more than {MAX_REDIRECTS} times; check the address in a browser.")


def _read(who: str, response: httpx.Response) -> bytes:
    if "," in response.headers.get("content-encoding", ""):  # one chunk could unpack to gigabytes
        raise FetchFailed(f"{who} sent a page that is compressed more than once, so nothing was saved.")
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_BYTES:
            raise FetchFailed(f"{who} sent more than {MAX_BYTES // 2**20} MiB; save a smaller page.")
    return bytes(data)
