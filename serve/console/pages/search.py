"""Search, with the command line's filters."""

from starlette.responses import Response

from lib.errors import BadInput
from lib.text import split_list
from recall.search import engine, index
from serve.console.pages.filters import choices, range_of
from serve.console.rendering import url
from serve.console.visit import Paged, Visit

_HITS = 20
_MOST_PAGES = 25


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
        since=since,
        until=until,
        superseded=bool(visit["superseded"]),
    )
    return visit.paged(_HITS, lambda skip, count: engine.search(memory, visit["q"], filters, skip + count)[skip:])


def _address(hit: engine.Hit) -> str:
    """Returns the address of a hit. The id of a page or of an old revision is its path."""
    return url(hit.id if "/" in hit.id else f"{'knowledge' if hit.kind == 'knowledge' else 'episodes'}/{hit.id}")


def search(visit: Visit) -> Response:
    hits, error = None, None
    try:
        hits = _hits(visit) if visit["q"] else None
    except BadInput as refusal:
        error = refusal
    is_behind = bool(hits) and index.is_behind(visit.memory)
    return visit.show("search", error, hits=hits, address=_address, is_behind=is_behind, **choices(visit.memory))
