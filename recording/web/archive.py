"""Fetches a page and keeps it: one episode for each URL, revised when the page changes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from lib import locks
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.store.freshness import freshen
from lib.text import clip, nfc, one_line
from recording import records
from recording.web import address, jina
from recording.web.download import FetchedPage, FetchFailed, is_private_host

MAX_TITLE_CHARACTERS = 300


def save_page(
    memory: Memory,
    url: str,
    *,
    title: str = "",
    tags: Iterable[str] = (),
    direct: bool = False,
    date: str = "",
    out: Path | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> records.Saved:
    """Fetches a page and saves it. Raises FetchFailed if there is no page.

    `tell` is called with a message about each wait and warning, and for a page that has not changed.
    """
    target, now = address.parse(url), records.now(memory)
    when, dates = records.dated(memory, date, now)
    freshen(memory)
    page = _fetch(target, direct, tell)
    with locks.hold(memory.places.state, "web"):
        earlier = None if out else _earlier_copy(memory, target)
        same = earlier if earlier and _content(earlier) == page.content.strip() else None
        own_title = same.title if same else clip(one_line(page.title) or target.url, MAX_TITLE_CHARACTERS)
        title = one_line(nfc(title)) or own_title
        tags = records.listed([*(earlier.items("tags") if earlier else ()), *tags])
        redated = date and same and same.text("date") != str(dates["date"])
        if same and not redated and title == same.title and tags == records.listed(same.items("tags")):
            tell("The page has not changed since it was saved.")
            return records.Saved(same.id, same.path, memory.file_of(same.path), same.staged)
        meta = {
            "title": title,
            "source_url": target.url,
            **(dates if date else {}),
            "fetched_at": now,
            "fetched_via": page.via,
            "http_status": 200,
            **records.fresh(now),
            "tags": tags,
        }
        record = records.new("web", when, unquote(target.url.partition("://")[2]), meta, page.content)
        if earlier:
            created = {"created_at": earlier.text("created_at") or now}
            record = record._replace(id=earlier.id, path=earlier.path, meta={**record.meta, **created})
        return records.save(memory, record, out)


def _fetch(target: address.Address, here: bool, tell: Callable[[str], None]) -> FetchedPage:
    if here:
        from recording.web import direct

        page = direct.fetch(target)
    else:
        page = jina.fetch(target, tell)
    if page.stand_in or not page.content.strip():
        if not here:
            cure = "try --direct"
        elif target.has_credentials or is_private_host(target.host):
            cure = "check the address in a browser"  # Jina Reader would be refused
        else:
            cure = "try without --direct"
        raise FetchFailed(f"{target.host} showed {page.stand_in or 'an empty page'}, so nothing was saved; {cure}.")
    return page._replace(content=records.checked_body(page.content.rstrip() + "\n"))


def _earlier_copy(memory: Memory, target: address.Address) -> Episode | None:
    """Returns the newest episode of this URL; version 3 may have left several.

    Labels ignore case, so they cannot decide.
    """
    for episode_id, url in memory.episodes.fields("id", "meta.source_url", kinds=["web"], order="-start"):
        with suppress(BadInput):
            if address.parse(url or "").identity == target.identity:
                return memory.episodes.get(episode_id)
    return None


def _content(episode: Episode) -> str:
    body = episode.body if episode.host else jina.from_text(episode.body).content
    return (body or "").strip()
