"""One thing, read whole: an episode, its transcript, a knowledge item or a wiki page. A path is only a catalog key."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from starlette.responses import Response

from lib.catalog import pages
from lib.catalog.timeline import type_of
from lib.errors import BadInput
from lib.formats.episode import Episode, items_of
from lib.privacy.stored import without_secrets
from lib.text import clip_middle, one_line
from recall.search import showing
from recall.search.showing import Shown
from serve.console import prose
from serve.console.visit import Missing, Paged, Visit
from session import resuming
from session.capture import gate, snapshot
from session.drilldown.listings import main_argument
from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult

_MESSAGES = 100
_LONGEST_MESSAGE = 50_000


def _find(visit: Visit, reference: str) -> Shown:
    try:
        return showing.find(visit.memory, reference)
    except BadInput as error:
        raise Missing(str(error)) from None


def _body(visit: Visit, text: str, shown: Shown, source: str = "") -> Paged[str]:
    page = visit.paged(1, lambda skip, _: islice(prose.parts(text), skip, None))
    return page._replace(rows=[prose.render(part, shown.path, source=source, title=shown.title) for part in page.rows])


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
    return _show(visit, _find(visit, visit["id"]))


def file(visit: Visit) -> Response:
    """Shows an episode by its path, as the wiki's citations link to it."""
    return _show(visit, _find(visit, f"raw/{visit['path']}"))


def wiki(visit: Visit) -> Response:
    try:
        return _show(visit, _find(visit, f"wiki/{visit['path'] or 'index.md'}"))
    except Missing:
        if visit["path"] not in ("", "index.md"):
            raise Missing("There is no such page in the wiki; its index lists those that exist.") from None
        return visit.show("wiki", page=None, others=list(_readable_pages(visit)))


def _readable_pages(visit: Visit) -> Iterator[Shown]:
    """Yields the pages that may be shown, for a wiki that has no index."""
    for path in pages.paths(visit.memory.db):
        with suppress(BadInput):
            yield showing.find(visit.memory, path)


def _message(event: Event, with_tools: bool) -> dict[str, Any] | None:
    """Returns an event as the template shows it, or None. A subagent's replies are shown only with the tools."""
    match event:
        case Prompt():
            role, label, text = "prompt", "You", event.text
        case Reply() if with_tools or not event.subagent:
            role, label, text = "reply", "Subagent" if event.subagent else "Agent", event.text
        case ToolCall() if with_tools:
            role, label = "tool", f"{event.name} {one_line(str(event.input.get(main_argument(event.input), '')))[:120]}"
            text = json.dumps(event.input, ensure_ascii=False, indent=1)
        case ToolResult() if with_tools:
            role, label, text = "tool", "Failure" if event.failed else "Result", event.text
        case Notice() if with_tools:
            role, label, text = "tool", "Notice", event.text
        case _:
            return None
    return {"role": role, "label": label, "text": clip_middle(text, _LONGEST_MESSAGE), "at": event.at}


def transcript(visit: Visit) -> Response:
    visible = visit.memory.visible
    episode = visible.get(_find(visit, visit["id"]).id)
    if not episode or (data := visible.snapshot(episode)) is None:
        raise Missing("No transcript is kept of this; its own page has all that was recorded.")
    events = gate.shown(visit.memory, snapshot.load(data), episode.id).events()
    said = filter(None, (_message(event, bool(visit["tools"])) for event in events))
    messages = visit.paged(_MESSAGES, lambda skip, _: islice(said, skip, None))
    render = partial(prose.render, path="")
    return visit.show(
        "transcript", episode=without_secrets(episode), type=episode.kind, messages=messages, render=render
    )
