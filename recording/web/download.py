"""One HTTP exchange, bounded in size and in time, and what either route makes of it."""

from typing import NamedTuple

import httpx

from lib import http
from lib.errors import Problem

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


class HttpReply(NamedTuple):
    status: int
    headers: httpx.Headers
    data: bytes


def download(who: str, url: str, headers: dict[str, str], post: dict[str, str] | None = None) -> HttpReply:
    """Makes one request. Errors name `who` and never the URL or a header, which may hold credentials."""
    try:
        with httpx.Client(timeout=SECONDS, headers={"User-Agent": "episodic"}) as client:
            request = client.build_request("POST" if post else "GET", url, headers=headers, json=post)
            return http.within(SECONDS, lambda: _follow(who, client, request))
    except (httpx.TimeoutException, TimeoutError):
        raise FetchFailed(f"{who} did not finish answering within {SECONDS} seconds; try again later.") from None
    except httpx.ConnectError as error:
        raise FetchFailed(f"{who} cannot be reached ({error}); check the address and the network.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise FetchFailed(f"The exchange with {who} failed ({type(error).__name__}); check the address.") from None


def _follow(who: str, client: httpx.Client, request: httpx.Request) -> HttpReply:
    """Sends the request and follows its redirects, since httpx would read each one's body with no limit."""
    for _ in range(MAX_REDIRECTS + 1):
        response = client.send(request, stream=True)
        if not response.next_request:
            return HttpReply(response.status_code, response.headers, _read(who, response))
        response.close()
        request = response.next_request
    raise FetchFailed(f"{who} redirected more than {MAX_REDIRECTS} times; check the address in a browser.")


def _read(who: str, response: httpx.Response) -> bytes:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_BYTES:
            raise FetchFailed(f"{who} sent more than {MAX_BYTES // 2**20} MiB; save a smaller page.")
    return bytes(data)
