"""Search, with the command line's filters."""

import re
from typing import NamedTuple

from markupsafe import Markup
from starlette.responses import Response

from lib.errors import BadInput
from lib.text import split_list
from recall.search import engine, index, printing
from serve.console import highlighting
from serve.console.pages.filters import choices, range_of
from serve.console.rendering import url, with_code
from serve.console.visit import Paged, Visit

_HITS = 20
_MOST_PAGES = 25
_ASKING = ("q", "scope", "project", "person", "tag", "file", "since", "until")
_MESSAGE = re.compile(r"\[(?P<offset>\d+)\] (?P<who>\w+), (?P<when>[\d: -]+?)(?: \((?P<fate>[a-z ]+)\))?: (?P<text>.*)")
_LATER = re.compile(r"(?P<who>Later), (?P<when>[\d –-]+), id (?P<id>\S+): (?P<text>.*)")
_SPEAKERS = {"user": "You", "assistant": "Agent"}


class Quote(NamedTuple):
    """One line of a hit's passage. Only a message, or a later change, has a label and an address."""

    html: Markup
    label: str
    when: str
    fate: str
    address: str


class ShownHit(NamedTuple):
    hit: engine.Hit
    address: str
    quotes: list[Quote]


def _hits(visit: Visit) -> Paged[engine.Hit]:
    memory = visit.memory
    since, until = range_of(visit)
    if visit.number("page", 1) > _MOST_PAGES:
        raise BadInput(f"Only the best {_MOST_PAGES * _HITS} results are listed; add words or filters.")
    filters = engine.Filters(
        scope=split_list(visit["scope"]),
        project=visit["project"],
        person=visit["person"],
        tags=split_list(visit["tag"]),
        file=visit["file"],
        since=since,
        until=until,
        superseded=bool(visit["superseded"]),
    )
    return visit.paged(_HITS, lambda skip, count: engine.search(memory, visit["q"], filters, skip + count)[skip:])


def _address(hit: engine.Hit, query: str, offset: object = None) -> str:
    """Returns the address of a hit, or of one of its messages. The id of a page or of an old revision is its path."""
    if hit.kind == "knowledge":
        return url(f"knowledge/{hit.id}")
    if offset is not None and "/" not in hit.id:
        return url(f"episodes/{hit.id}/transcript", at=str(offset), q=query) + "#found"
    return url(hit.id if "/" in hit.id else f"episodes/{hit.id}", q=query) + "#found" * bool(query)


def _fields(hit: engine.Hit, line: str) -> dict[str, str]:
    match = (hit.offset is not None and _MESSAGE.fullmatch(line)) or _LATER.fullmatch(line)
    return match.groupdict("") if match else {"text": line}


def _shown(hit: engine.Hit, query: str) -> ShownHit:
    lines, quotes = [_fields(hit, line) for line in (hit.passage or hit.snippet).split("\n") if line], []
    for line, html in zip(lines, highlighting.in_text([line["text"] for line in lines], query), strict=True):
        who, address = line.get("who", ""), ""
        if who:
            address = _address(hit, query, line["offset"]) if "offset" in line else url(f"episodes/{line['id']}")
        label = _SPEAKERS.get(who, who.capitalize())
        quotes.append(Quote(with_code(html), label, line.get("when", ""), line.get("fate", ""), address))
    opens_with_message = bool(lines) and "offset" in lines[0]
    return ShownHit(hit, _address(hit, query, hit.offset if opens_with_message else None), quotes)


def search(visit: Visit) -> Response:
    hits, error = None, None
    try:
        hits = _hits(visit) if any(visit[name] for name in _ASKING) else None
    except BadInput as refusal:
        error = refusal
    found = hits.rows if hits else []
    return visit.show(
        "search",
        error,
        hits=hits,
        shown=[_shown(hit, visit["q"]) for hit in found],
        weak=printing.weak_notice(found),
        is_behind=bool(hits) and index.is_behind(visit.memory),
        **choices(visit.memory),
    )
