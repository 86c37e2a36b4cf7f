"""Reads windows, browser tabs and time away from ActivityWatch's REST API."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from lib.errors import Problem
from lib.privacy.redaction import redact
from lib.text import clean
from recording.activity import apps
from recording.activity.events import Event

if TYPE_CHECKING:
    import httpx  # slow to import, and the worker loads this module even while activity is off

T = TypeVar("T")
_TYPES = ("currentwindow", "web.tab.current", "afkstatus")
_BLANKED_WHEN_PRIVATE = ("Google Chrome", "Google Chrome Canary", "Chromium", "Brave Browser")
"""The Mac watcher sends no `incognito` key. For these apps it sends a URL only if the window is not private."""


class _Bucket(msgspec.Struct):
    type: str | None = None


class _Reported(msgspec.Struct):
    timestamp: datetime
    duration: float
    data: dict[str, Any]

    def text(self, key: str) -> str:
        value = self.data.get(key)
        return clean(value) if isinstance(value, str) else ""


class ActivityWatch(NamedTuple):
    url: str

    @property
    def name(self) -> str:
        return f"ActivityWatch at {redact(self.url)}"

    def check(self) -> None:
        with self._client() as client:
            self._buckets(client)

    def read(self, since: float, until: float) -> Iterator[Event]:
        between = {"start": _iso(since), "end": _iso(until)}
        with self._client() as client:
            for bucket, type_ in self._buckets(client).items():
                for reported in self._get(client, f"{quote(bucket, safe='')}/events", list[_Reported], between):
                    if type_ != "afkstatus" or reported.text("status") == "afk":
                        yield (event := _event(reported, bucket, type_))
                        if event.kind == "tab":
                            yield event._replace(end=event.start)  # the moment of opening it

    def _client(self) -> "httpx.Client":
        """Returns a client that uses no proxy, which must not see window titles.

        Plain HTTP skips the slow certificates.
        """
        import httpx

        return httpx.Client(
            timeout=httpx.Timeout(30, connect=2), trust_env=False, verify=not self.url.startswith("http://")
        )

    def _buckets(self, client: "httpx.Client") -> dict[str, str]:
        """Returns each bucket's type by name, without the buckets that aw-sync copied from other devices."""
        found = self._get(client, "", dict[str, _Bucket], {})
        return {name: b.type for name, b in found.items() if b.type in _TYPES and "-synced-from-" not in name}

    def _get(self, client: "httpx.Client", path: str, shape: type[T], query: dict[str, str]) -> T:
        import httpx

        try:
            reply = client.get(f"{self.url.rstrip('/')}/api/0/buckets/{path}", params=query)
            return msgspec.convert(reply.raise_for_status().json(), shape)
        except (httpx.TransportError, httpx.InvalidURL):
            raise Problem(f"{self.name} does not answer; start it, or set `activitywatch_url`.") from None
        except (httpx.HTTPError, ValueError):
            raise Problem(f"{self.name} gave an answer that cannot be read; check `activitywatch_url`.") from None


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()


def _event(reported: _Reported, bucket: str, type_: str) -> Event:
    start = reported.timestamp.timestamp()
    end = start + max(0, reported.duration)
    if type_ == "afkstatus":
        return Event(start, end, "", kind="away")
    flag = reported.data.get("incognito")
    private = None if flag is None else flag is not False
    if type_ == "currentwindow":
        if private is None and reported.text("url") and reported.text("app") in _BLANKED_WHEN_PRIVATE:
            private = False
        return Event(
            start, end, apps.name(reported.text("app")), reported.text("title"), reported.text("url"), private=private
        )
    browser = bucket.removeprefix("aw-watcher-web").strip("-").partition("_")[0] or "Browser"
    return Event(start, end, apps.name(browser), reported.text("title"), reported.text("url"), "tab", private)
