"""The one gate for a session's turns. Capture, summaries, forgetting and every drill-down read through it."""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from lib.errors import BadInput
from lib.formats import layout
from lib.memory import Memory
from lib.privacy import pauses
from lib.privacy.gate import Gate
from session import project, repository
from session.capture import estimates, exclusions, history, keys, paused_turns, split_sessions, state, turns
from session.events import Event, Place, Transcript, Turn
from session.repository import Repository


def admitted(
    memory: Memory,
    transcript: Transcript,
    episode_id: str,
    repo: Repository,
    limit: int = turns.TOOL_TEXT,
    paused_ids: set[str] | None = None,
) -> Iterator[Turn]:
    """Yields the turns that were not forgotten, paused, taken in an excluded folder, or copied by a fork.

    This machine's pauses and exclusions do not apply to what another machine has stored. A turn that another machine
    paused, or that was forgotten in a store that this machine has left, is left out unless it is stored already.
    The ids of the turns that this machine's pauses leave out are added to `paused_ids`.
    """
    transcript, windows = estimates.settled(memory, transcript, episode_id)
    paused_anywhere = paused_turns.load(memory.db)
    paused = Gate.of([], pauses.intervals(memory.places))
    names = project.name_of(memory, repo), repo.key
    forgotten, earlier = Gate.of_store(memory).in_project(*names), Gate.of_earlier_stores(memory).in_project(*names)
    is_shared = any(one.host not in ("", memory.host) for one in memory.episodes.revisions(episode_id))
    stored = functools.cache(lambda: {e.id for copy in history.snapshots(memory, episode_id) for e in copy.events()})
    owners = {"", episode_id, *split_sessions.part_ids(transcript)}
    start = functools.cache(lambda: place.cwd if (place := first_place(transcript)) else "")

    @functools.cache
    def is_excluded(cwd: str, remote: str) -> bool:
        found = repository.find(cwd, remote)
        is_same = repo.is_git and not found.is_git and start() in repository.lineage(cwd)
        return exclusions.is_excluded(memory, cwd, repo if is_same else found)

    def is_allowed_here(turn: Turn) -> bool:
        if not earlier.admits_turn(turn.id, (event.at for event in turn.events)) and turn.id not in stored():
            return False
        if turn.id in paused_anywhere and not (turn.id in stored() or memory.values.get(keys.TURN_OWNER.of(turn.id))):
            return False
        events = [event for event in turn.events if not (is_shared and event.id in stored())]
        places = (event for event in turn.events if isinstance(event, Place)) if events else ()
        window = windows.get(turn.id) if windows and turn.id not in stored() else None
        is_paused = not paused.admits_turn(turn.id, (event.at for event in events))
        if is_paused or (window and not paused.admits_span(window.earliest, window.latest)):
            if paused_ids is not None:
                paused_ids.add(turn.id)
            return False
        if window and not all(one.admits_span(window.earliest, window.latest) for one in (forgotten, earlier)):
            return False
        guesses = ((folder, "") for folder in transcript.folders() if events)
        return not any(is_excluded(*one) for one in (*((place.cwd, place.remote) for place in places), *guesses))

    for turn in turns.read(transcript, forgotten, limit, is_allowed_here):
        if memory.values.get(keys.TURN_OWNER.of(turn.id)) in owners or turn.id in stored():
            yield turn


def first_place(transcript: Transcript) -> Place | None:
    return next((event for event in transcript.events() if isinstance(event, Place) and event.cwd), None)


def is_recorded(memory: Memory, transcript: Transcript, cwd: str, repo: Repository) -> bool:
    """Whether a session that starts in this folder is recorded."""
    if may_be_excluded(memory, transcript.agent, cwd) and any(transcript.events()):
        return False
    return exclusions.is_recorded(memory, cwd, repo)


def may_be_excluded(memory: Memory, agent: str, cwd: str) -> bool:
    """Whether a session's folder is not known, and could be an excluded one. VS Code says when a chat has none."""
    return not cwd and agent != "vscode" and exclusions.has_any(memory)


def repository_of(memory: Memory, place: Place | None, *earlier: Repository | None, cwd: str = "") -> Repository:
    """Returns the repository of a session's first folder.

    If git cannot say now, what a hook or an `earlier` run saw is used.
    """
    found = repository.find(place.cwd, place.remote) if place else repository.find(cwd)
    return next((repo for repo in (found, *earlier) if repo and repo.is_git), None) or state.last_seen(memory, found)


def shown(memory: Memory, transcript: Transcript, episode_id: str = "") -> Transcript:
    """Returns a session as a drill-down may show it, with tool results uncut. Read it while `memory` is open."""
    episode_id = episode_id or layout.session_id(transcript.agent, transcript.session)
    if not Gate.load(memory).admits_episode(episode_id):
        raise BadInput(f"The session {transcript.session} was forgotten; `episodic recent` shows those that remain.")
    place, episode = first_place(transcript), memory.episodes.get(episode_id)
    known = state.load(memory, episode_id) or (state.of_episode(episode) if episode else None)
    repo = known.repository if known else repository_of(memory, place)
    if not known and not is_recorded(memory, transcript, place.cwd if place else "", repo):
        raise BadInput(f"The session {transcript.session} ran in a folder that is excluded, so it is not shown.")

    def events() -> Iterator[Event]:
        return (event for turn in admitted(memory, transcript, episode_id, repo, sys.maxsize) for event in turn.events)

    # With no path, nobody goes back to the file for records that the gate has not seen.
    return transcript._replace(path=Path(), events=events)
