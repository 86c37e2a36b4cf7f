"""Opens the SOURCE argument. A file is read as it is, and a session is read through the gate."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lib.errors import BadInput
from session import readers
from session.events import Event, Transcript

if TYPE_CHECKING:
    from lib.formats.episode import Episode
    from lib.memory import Memory


def open_source(name: str, *, outputs: bool = True) -> Transcript:
    file = Path(os.path.expanduser(name))
    if os.path.isfile(file) and file.suffix != ".md":
        return readers.open_transcript(file, outputs=outputs)
    from lib.memory import Memory
    from session.capture import gate

    with Memory() as memory:
        shown = gate.shown(memory, _session(memory, name))

    def events() -> Iterator[Event]:
        with memory:  # it opens its databases again when they are used
            yield from shown.events()

    return shown._replace(events=events)


def _session(memory: "Memory", name: str) -> Transcript:
    from lib.formats import layout

    is_snapshot = name.endswith((".jsonl", ".jsonl.zst"))
    try:
        episode = memory.resolve(layout.snapshot_owner(memory.store_path(name)) if is_snapshot else name)
    except BadInput:
        if is_snapshot or "/" in name:
            raise BadInput(f"{name} is no transcript file and no known episode; check the path.") from None
        from session.readers import accounts  # a file is read without the settings, which are slow to import

        others = (found for folder in accounts.added(memory.config) for found in accounts.sessions(folder))
        unrecorded = [found for found in (*readers.discover(), *others) if found.session.lower() == name.lower()]
        if not unrecorded or not memory.visible.allows("session"):
            raise
        return readers.read(unrecorded[0])
    return open_recorded(memory, memory.visible.get(episode.id) or episode)


def open_recorded(memory: "Memory", episode: "Episode") -> Transcript:
    """Opens a recorded session: the original, which has whole tool results, joined with the snapshot.

    Of another machine's session only the snapshot is read, since that machine's exclusions are not known here.
    The same goes for an export, which may take minutes to search.
    """
    from session.capture import history, snapshot

    if episode.kind != "session":
        raise BadInput(f"{episode.id} is not a session; `episodic show {episode.id}` prints it.")
    original, data = Path(episode.text("source_jsonl")).expanduser(), memory.visible.snapshot(episode)
    is_preferred = episode.host in ("", memory.host) and episode.text("agent") not in readers.EXPORTED
    if os.path.isfile(original) and (is_preferred or not data):
        transcript = readers.open_transcript(original, episode.text("session_id"))
        return history.joined(transcript, [snapshot.load(data)] if data else [])
    if data:
        return snapshot.load(data)
    raise BadInput(f"The transcript of {episode.id} is gone and no snapshot is kept; `episodic show` has its report.")
