"""What SOURCE means: a file, read as it is, or a session, read through the gate."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lib.errors import BadInput
from session import readers
from session.events import Transcript

if TYPE_CHECKING:
    from lib.formats.episode import Episode
    from lib.memory import Memory


def open_source(name: str, *, outputs: bool = True) -> Transcript:
    file = Path(os.path.expanduser(name))
    if os.path.isfile(file) and file.suffix != ".md":
        return readers.open_transcript(file, outputs=outputs)
    from lib.formats.layout import session_id
    from lib.gate import Gate
    from lib.memory import Memory
    from session import turns

    with Memory() as memory:
        gate, transcript = Gate.load(memory), _session(memory, name)
    if not gate.admits_episode(session_id(transcript.agent, transcript.session)):
        raise BadInput(f"The session {name!r} was forgotten; `episodic recent` shows those that remain.")
    # With no path, nobody goes back to the file for records that the gate has not seen.
    return transcript._replace(
        path=Path(), events=lambda: (e for turn in turns.read(transcript, gate, sys.maxsize) for e in turn.events)
    )


def _session(memory: "Memory", name: str) -> Transcript:
    from lib.formats import layout

    is_snapshot = name.endswith((".jsonl", ".jsonl.zst"))
    try:
        episode = memory.resolve(layout.snapshot_owner(memory.store_path(name)) if is_snapshot else name)
    except BadInput:
        if is_snapshot or "/" in name:
            raise BadInput(f"{name} is no transcript file and no known episode; check the path.") from None
        unrecorded = [found for found in readers.discover() if found.session.lower() == name.lower()]
        if not unrecorded or "session" in memory.visible.hidden:
            raise
        return readers.read(unrecorded[0])
    return _recorded(memory, memory.visible.get(episode.id) or episode)


def _recorded(memory: "Memory", episode: "Episode") -> Transcript:
    """The original has whole tool results, so it comes first. The catalog's snapshot serves without it or the share."""
    from session import snapshot

    if episode.kind != "session":
        raise BadInput(f"{episode.id} is not a session; `episodic show {episode.id}` prints it.")
    original = Path(episode.text("source_jsonl")).expanduser()
    if os.path.isfile(original):
        return readers.open_transcript(original, episode.text("session_id"))
    if data := memory.visible.snapshot(episode):
        return snapshot.load(data)
    raise BadInput(f"The transcript of {episode.id} is gone and no snapshot is kept; `episodic show` has its report.")
