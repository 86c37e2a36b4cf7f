"""Finds the session to hand off, among the recorded ones and those that still wait to be recorded."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lib.errors import BadInput, StoreAway
from lib.formats import layout
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.store import scanning
from session import branches, project, readers, repository
from session.capture import gate, sweep
from session.capture.source import RECORD, Source
from session.drilldown import sources
from session.events import Event, Place, Prompt, ToolCall, Transcript

_SCAN_SECONDS = 3
_MOST_TRANSCRIPTS = 200
_OWN_SESSION = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


class Work(NamedTuple):
    """A session as the gate lets it be shown. It has no events if neither a transcript nor a snapshot is left."""

    id: str
    agent: str
    branch: str
    end: float
    events: list[Event]
    episode: Episode | None


def catch_up(memory: Memory) -> bool:
    """Reads what other machines have just stored. Returns False if the store did not answer in time."""
    try:
        scanning.scan(memory, tidy=False, give_up_at=time.monotonic() + _SCAN_SECONDS)
    except StoreAway:
        return False
    return True


def _of_transcript(memory: Memory, transcript: Transcript, episode: Episode | None) -> Work:
    key = episode.id if episode else layout.session_id(transcript.agent, transcript.session)
    events = [event for event in gate.shown(memory, transcript, key).events() if not event.taken_back]
    branch = next((one.branch for one in reversed(events) if isinstance(one, Place) and one.branch), "")
    return Work(key, transcript.agent, branch, max((event.at for event in events), default=0), events, episode)


def _of_episode(memory: Memory, episode: Episode) -> Work:
    try:
        transcript = sources.open_recorded(memory, episode)
    except BadInput:
        return Work(episode.id, episode.text("agent") or "claude", episode.text("git_branch"), episode.end, [], episode)
    return _of_transcript(memory, transcript, episode)


def named(memory: Memory, reference: str) -> Work:
    """Returns the session with this id, or raises BadInput."""
    try:
        episode = memory.resolve(reference)
    except BadInput:
        for found in readers.discover(list(sweep.agents(memory))) if memory.visible.allows("session") else ():
            if reference.lower() in (found.session.lower(), layout.session_id(found.agent, found.session)):
                return _of_transcript(memory, readers.read(found), None)
        raise
    if episode.kind != "session":
        raise BadInput(f"{episode.id} is not a session; `episodic show {episode.id}` prints it.")
    return _of_episode(memory, memory.visible.get(episode.id) or episode)


def _local(memory: Memory, since: float) -> list[readers.Found]:
    """Returns this machine's transcripts that changed after a time, newest first."""
    found = list(readers.discover(list(sweep.agents(memory)))) if memory.local.is_main else []
    for job in memory.queue.all():
        if job.kind == RECORD:
            with suppress(BadInput, OSError):
                found.append(readers.find(Path(Source.of(job).path), Source.of(job).session))
    newer = {(one.agent, one.session): one for one in found if one.modified > since}
    return sorted(newer.values(), key=lambda one: -one.modified)[:_MOST_TRANSCRIPTS]


def _in_project(memory: Memory, found: readers.Found, name: str) -> Iterator[Work]:
    with suppress(BadInput, OSError):  # excluded, forgotten or unreadable
        if episode := memory.visible.get(layout.session_id(found.agent, found.session)):
            if episode.project == name and not episode.is_automated:
                yield _of_episode(memory, episode)
            return
        transcript = readers.read(found)
        if project.name_of(memory, gate.repository_of(memory, gate.first_place(transcript))) == name:
            yield _of_transcript(memory, transcript, None)


def latest(memory: Memory, cwd: str, agent: str = "") -> Work:
    """Returns the latest session of the folder's project and branch, other than the one that is asking.

    Many agents do not record the branch, and their sessions count for any.
    """
    if not memory.visible.allows("session"):
        raise BadInput("Sessions are a private kind, so no agent is given one; change `private_kinds` to allow it.")
    name, branch = project.name_of(memory, repository.find(cwd)), branches.current(cwd)
    asking = {os.environ.get(variable) for variable in _OWN_SESSION} - {None}
    fields = ("id", "meta.git_branch", "meta.agent", "meta.session_id")
    recorded = [
        (key, on)
        for key, on, by, session in memory.visible.fields(
            *fields, kinds=["session"], project=name, automated=False, order="-end"
        )
        if agent in ("", by or "claude") and session not in asking
    ]
    episode = next((memory.visible.get(key) for key, on in recorded if _may_be_same(branch, on)), None)
    best = _of_episode(memory, episode) if episode else None
    for found in _local(memory, best.end if best else 0):
        is_newer = not best or (found.modified > best.end and layout.session_id(found.agent, found.session) != best.id)
        if is_newer and agent in ("", found.agent) and found.session not in asking:
            for work in _in_project(memory, found, name):
                if not _has_work(work):
                    continue
                if not _may_be_same(branch, work.branch):
                    recorded.insert(0, (work.id, work.branch))
                elif not best or work.end > best.end:
                    best = work
    if best:
        return best
    place = f"the project {name}" + f" on the branch {branch}" * bool(branch)
    other = f"`episodic handoff {recorded[0][0]}` takes one on {recorded[0][1]}" if recorded else ""
    cure = other or "run this in the project's folder, or give an id from `episodic recent`"
    raise BadInput(f"No earlier {agent + ' ' if agent else ''}session of {place} is known; {cure}.")


def _may_be_same(branch: str, other: str | None) -> bool:
    return not branch or not other or branch == other


def _has_work(work: Work) -> bool:
    """Whether a session holds more than the client's own commands, such as /clear."""
    return any(
        isinstance(event, ToolCall) or (isinstance(event, Prompt) and not event.text.startswith("/"))
        for event in work.events
    )
