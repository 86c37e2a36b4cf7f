"""Tools that find and open episodes."""

from collections.abc import Iterator
from typing import Any

from lib.dates import clock
from lib.errors import BadInput
from lib.formats.episode import Episode, items_of, text_of
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.text import clip, one_line, split_list
from recall import projects
from recall.search import printing, showing
from recall.search.engine import Filters, Hit, search
from recall.search.recent import recent
from serve.mcp import paging, transcript
from serve.mcp.declaring import Tools, declare

_SHOWN_KEYS = ("session_id", "agent", "started_at", "ended_at", "date", "git_branch", "branch", "source_url", "type")
_MOST_MESSAGES = 200
_MOST_MATCHES = 8


def _short(text: str, limit: int) -> str:
    return clip(one_line(redact(text)), limit)


def _heading(title: str, *notes: str) -> str:
    return f"## {_short(title, 160)}\n{' | '.join(filter(None, notes))}"


def _hit(memory: Memory, hit: Hit, *, with_path: bool) -> str:
    notes = [f"id {hit.id}", hit.kind, hit.days, hit.project, "automated" * (hit.meta.get("automated") is True)]
    notes += [f"offset {hit.offset}" * (hit.offset is not None), f"path {memory.file_of(hit.path)}" * with_path]
    notes.append(text_of(hit.meta, "code") * (hit.kind == "knowledge"))
    return f"{_heading(hit.title, *notes)}\n{hit.passage}"


def _search(
    memory: Memory, query: str, scope: list[str], project: str, limit: int, next_step: str, *, with_path: bool
) -> str:
    """Returns the hits as text, or "" if there are none."""
    if not query.strip():
        raise BadInput("The query is empty; give some words, or use recent_sessions.")
    limit = paging.within(limit)
    hits = search(memory, query, Filters(scope=scope, project=project and projects.named(memory, project)), limit + 1)
    if not hits:
        return ""
    text = paging.results([_hit(memory, hit, with_path=with_path) for hit in hits], limit, next_step)
    return f"{printing.weak_notice(hits)}\n\n{text}".lstrip()


def search_sessions(memory: Memory, query: str, project: str = "", limit: int = 5) -> str:
    """Search past coding sessions; hits quote what was said. Takes a question, an error message or an
    identifier, in any language; dates such as "last week" count. project is a name or a path; default all."""
    next_step = "get_transcript reads on from an [offset]; get_session has the report."
    found = _search(memory, query, ["session"], project, limit, next_step, with_path=False)
    return found or "Weak match: no session matches. Try other words, or search_memory for every kind of record."


def search_memory(memory: Memory, query: str, scope: str = "all", project: str = "", limit: int = 8) -> str:
    """Search everything remembered. scope: all, or a comma list of session, web, minutes, diary, entry, activity,
    wiki, knowledge. Each hit has an id and a path for get_episode."""
    found = _search(memory, query, split_list(scope), project, limit, "get_episode opens an id.", with_path=True)
    return found or "Weak match: nothing matches. Try other words."


def _overview(episode: Episode) -> str:
    first_section = episode.body.partition("## ")[2].partition("\n")[2].partition("\n## ")[0]
    return _short(first_section, 300)


def recent_sessions(memory: Memory, project: str = "", days: int = 0, limit: int = 10) -> str:
    """The latest coding sessions, newest first. days: how far back to look, 0 for no bound."""
    if days < 0:
        raise BadInput("days cannot be negative; give 0 for no bound.")
    limit, blocks = paging.within(limit), []
    for one in recent(memory, ["session"], project and projects.named(memory, project), days or None, limit + 1):
        ended = f"{clock.local(one.end, memory.zone):%Y-%m-%d %H:%M}"
        blocks.append(f"{_heading(one.title, f'id {one.id}', ended, one.project)}\n{_overview(one)}")
    return paging.results(blocks, limit, "get_session opens an id.") if blocks else "No session was recorded then."


def _about(meta: dict[str, Any]) -> Iterator[str]:
    values = {key: text_of(meta, key) for key in _SHOWN_KEYS}
    values |= {key: ", ".join(items_of(meta, key)) for key in ("participants", "tags", "sources")}
    yield from (f"{key}: {_short(value, 300)}" for key, value in values.items() if value)
    if (status := text_of(meta, "status")) not in ("", "active"):
        yield f"status: {_short(status, 40)}"
    if note := text_of(meta, "code"):
        yield f"code: {_short(note, 100)}"
    if meta.get("summary") == "digest":
        yield "This is a digest written by code; no model has summarized the session."


def get_episode(memory: Memory, id: str, offset: int = 0) -> str:
    """Read any episode, wiki page or knowledge item, by its id, a unique prefix or its path."""
    shown = showing.find(memory, id)
    project = (episode := memory.visible.at(shown.path)) and episode.project
    head = [_heading(shown.title, f"id {shown.id}", shown.kind, project or "", shown.path), *_about(shown.meta)]
    body = shown.body.strip().removeprefix(f"# {shown.title}\n").lstrip("\n")
    return "\n".join([*head, "", paging.part_of(body, offset)])


def _session(memory: Memory, session_id: str) -> Episode:
    episode = memory.resolve(session_id.strip())
    if episode.kind != "session":
        raise BadInput(f"{episode.id} is no session but of the kind {episode.kind}; open it with get_episode.")
    return episode


def get_session(memory: Memory, session_id: str, offset: int = 0) -> str:
    """Read a session's report: what was done, decided and left open. Takes its id or a unique prefix."""
    return get_episode(memory, _session(memory, session_id).path, offset)


def get_transcript(
    memory: Memory, session_id: str, offset: int = 0, limit: int = 40, include_tools: bool = False, query: str = ""
) -> str:
    """Read a session's conversation from a hit's offset, or the messages that match query. include_tools adds
    commands, edits and output."""
    episode, limit = _session(memory, session_id), paging.within(limit, _MOST_MESSAGES)
    every = list(transcript.messages(memory, episode))
    paging.check_offset(offset, len(every))
    head = _heading(episode.title, f"id {episode.id}", f"{len(every)} messages")
    if query.strip():
        return f"{head}\n\n{_matching(every[offset:], query, limit)}"
    # A hit may point at an error, so the message at the offset is shown whatever it is.
    wanted = [one for one in every[offset:] if include_tools or one.is_conversation or 0 < offset == one.offset]
    shown = paging.fitting(map(str, wanted[:limit]))
    rest = wanted[len(shown) :]
    more = [f"[{len(rest)} more messages; call again with offset={rest[0].offset}.]"] if rest else []
    return "\n\n".join([head, *shown, *more])


def _matching(messages: list[transcript.Message], query: str, limit: int) -> str:
    """Returns the messages that match best, tools' included, in their order."""
    from recall.search import within

    by_offset = {one.offset: one for one in messages}
    if not (found := within.best({one.offset: one.text for one in messages}, query)):
        return "No message matches. Try other words."
    texts = paging.fitting(str(by_offset[offset]) for offset in found[: min(limit, _MOST_MATCHES)])
    note = (
        f"[The best {len(texts)} of {len(found)} matching messages. Call again with an offset and no query to read on.]"
    )
    return "\n\n".join([*(text for _, text in sorted(zip(found, texts, strict=False))), note])


def register(tools: Tools) -> None:
    for tool in (search_sessions, search_memory, recent_sessions, get_session, get_transcript, get_episode):
        declare(tools, tool)
