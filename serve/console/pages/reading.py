"""One thing, read whole: an episode, a knowledge item or a wiki page. A path is only a catalog key."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from lib.catalog import pages
from lib.catalog.timeline import type_of
from lib.errors import BadInput
from lib.formats.episode import Episode, items_of
from lib.privacy.stored import without_secrets
from recall.search import showing
from recall.search.showing import Shown
from serve.console import highlighting, prose
from serve.console.visit import Missing, Paged, Visit, go_to
from session import resuming
from wiki.pages import project_names
from wiki.pages.engine import WIKI
from wiki.people import lookup


def find(visit: Visit, reference: str) -> Shown:
    try:
        return showing.find(visit.memory, reference)
    except BadInput as error:
        raise Missing(str(error)) from None


def _body(visit: Visit, text: str, shown: Shown, source: str = "") -> Paged[str]:
    """Returns one page of a text. With `q`, it is the page that matches best, with the words marked."""
    parts, query = list(prose.parts(text)), visit["q"]
    best = 0 if visit["page"] else highlighting.best_part(parts, query)
    page = visit.paged(1, lambda skip, _: parts[skip:], default=best + 1)
    rendered = (prose.render(part, shown.path, source=source, title=shown.title) for part in page.rows)
    return page._replace(rows=[highlighting.in_html(html, query) for html in rendered])


def _details(meta: dict[str, Any]) -> dict[str, str]:
    def said(value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(map(said, value))
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return {key: said(value) for key, value in meta.items() if value}


def _episode(visit: Visit, shown: Shown, episode: Episode) -> Response:
    visible = visit.memory.visible
    revisions, source = visible.revisions(episode.id), prose.target(episode.text("source_url"), "")
    source = source if source.startswith(("http://", "https://")) else ""
    return visit.show(
        "episode",
        episode=episode,
        type=type_of(episode),
        body=_body(visit, episode.body, shown, source),
        source=source,
        revisions=revisions,
        resume=resuming.command(episode),
        has_transcript=visible.snapshot(revisions[-1]) is not None,
        details=_details(episode.meta),
    )


def _show(visit: Visit, shown: Shown) -> Response:
    if shown.kind == "wiki":
        return visit.show("wiki", page=shown, body=_body(visit, shown.body, shown))
    if shown.kind == "knowledge":
        sources = filter(None, map(visit.memory.visible.get, items_of(shown.meta, "sources")))
        return visit.show("knowledge", item=shown, reason=shown.body.removeprefix(shown.title), sources=list(sources))
    return _episode(visit, shown, without_secrets(visit.memory.resolve(shown.path)))


def document(visit: Visit) -> Response:
    return _show(visit, find(visit, visit["id"]))


def file(visit: Visit) -> Response:
    """Shows an episode by its path, as the wiki's citations link to it."""
    return _show(visit, find(visit, f"raw/{visit['path']}"))


def wiki(visit: Visit) -> Response:
    try:
        return _show(visit, find(visit, f"wiki/{visit['path'] or 'index.md'}"))
    except Missing:
        if visit["path"] not in ("", "index.md"):
            raise Missing("There is no such page in the wiki; its index lists those that exist.") from None
        return visit.show("wiki", page=None, others=list(_readable_pages(visit)))


def _readable_pages(visit: Visit) -> Iterator[Shown]:
    """Yields the pages that may be shown, for a wiki that has no index."""
    for path in pages.paths(visit.memory.db):
        with suppress(BadInput):
            yield showing.find(visit.memory, path)


def _first_readable(visit: Visit, paths: Iterable[str]) -> str | None:
    for path in paths:
        with suppress(BadInput):
            return showing.find(visit.memory, path).path
    return None


def project(visit: Visit) -> Response:
    """Leads to a project's wiki page or, while it has none, to its timeline."""
    name = visit["name"]
    WIKI.prepare(visit.memory)
    page = _first_readable(visit, [f"wiki/projects/{project_names.of(visit.memory, name)}.md"])
    return go_to(page) if page else go_to("/timeline", project=name)


def person(visit: Visit) -> Response:
    """Leads to a person's wiki page or, while they have none, to the episodes that name them."""
    page = _first_readable(visit, lookup.pages_of(visit.memory, visit["name"]))
    return go_to(page) if page else go_to("/search", person=visit["name"])
