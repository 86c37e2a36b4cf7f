"""Tools that find and open episodes."""

from collections.abc import Iterator
from typing import Any

from mcp.server import MCPServer

from lib.dates import clock
from lib.errors import BadInput
from lib.formats.episode import Episode, items_of, text_of
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.text import clip, one_line, split_list
from recall import projects
from recall.search import showing
from recall.search.engine import Filters, Hit, search
from recall.search.recent import recent
from serve.mcp import paging, transcript
from serve.mcp.declaring import declare

_SHOWN_KEYS = ("session_id", "agent", "started_at", "ended_at", "date", "git_branch", "branch", "source_url", "type")
_MOST_MESSAGES = 200


def _short(text: str, limit: int) -> str:
    return clip(one_line(redact(text)), limit)


def _heading(title: str, *notes: str) -> str:
    return f"## {_short(title, 160)}\n{' | '.join(filter(None, notes))}"


def _hit(memory: Memory, hit: Hit, *, with_path: bool) -> str:
    notes = [f"id {hit.id}", hit.kind, hit.days, hit.project, f"path {memory.file_of(hit.path)}" if with_path else ""]
    return f"{_heading(hit.title, *notes)}\n{'In the transcript: ' * hit.from_transcript}{_short(hit.snippet, 600)}"


def _hits(memory: Memory, query: str, scope: list[str], project: str, limit: int) -> list[Hit]:
    return search(memory, query, Filters(scope=scope, project=project and projects.named(memory, project)), limit + 1)


def search_sessions(memory: Memory, query: str, project: str = "", limit: int = 8) -> str:
    """Search past coding sessions, both reports and what was said. Takes a question, an error message or an
    identifier, in any language; dates such as "last week" count. project is a name or a path; default all."""
    limit = paging.within(limit)
    blocks = [_hit(memory, hit, with_path=False) for hit in _hits(memory, query, ["session"], project, limit)]
    if not blocks:
        return "No session matches. Try other words, or search_memory for every kind of record."
    return paging.results(blocks, limit, "get_session opens an id.")


def search_memory(memory: Memory, query: str, scope: str = "all", project: str = "", limit: int = 8) -> str:
    """Search everything remembered. scope: all, or a comma list of session, web, minutes, diary, entry, activity,
    wiki, knowledge. Each hit has an id and a path for get_episode."""
    limit = paging.within(limit)
    blocks = [_hit(memory, hit, with_path=True) for hit in _hits(memory, query, split_list(scope), project, limit)]
    return paging.results(blocks, limit, "get_episode opens an id.") if blocks else "Nothing matches. Try other words."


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
    memory: Memory, session_id: str, offset: int = 0, limit: int = 40, include_tools: bool = False
) -> str:
    """Read a session's conversation, limit messages from offset. include_tools adds commands, edits and output."""
    episode, limit = _session(memory, session_id), paging.within(limit, _MOST_MESSAGES)
    wanted, total = [], 0
    for total, message in enumerate(transcript.messages(memory, episode, include_tools), 1):
        if offset < total <= offset + limit:
            wanted.append(f"[{total - 1}] {message}")
    paging.check_offset(offset, total)
    shown = paging.fitting(wanted)
    head = _heading(episode.title, f"id {episode.id}", f"{total} messages")
    return "\n\n".join([head, *shown]) + paging.onward(offset, len(shown), total, "messages")


def register(server: MCPServer[Any]) -> None:
    for tool in (search_sessions, search_memory, recent_sessions, get_session, get_transcript, get_episode):
        declare(server, tool)
