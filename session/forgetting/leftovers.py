"""Clears what capture keeps on this machine about forgotten sessions."""

import shutil

from lib.formats import layout
from lib.memory import Memory
from lib.privacy.forgotten import Forgotten
from session.capture import keys, state
from session.forgetting.stored import StoredSession
from session.summary import reporting


def clear_state(memory: Memory) -> None:
    """Deletes the reports of unreadable records, and the state of unsummarized sessions that have no turn left."""
    for session in memory.values.under(keys.UNKNOWN_RECORDS):
        memory.values.delete(keys.UNKNOWN_RECORDS.of(session))
    for path in memory.values.under(keys.UNREADABLE):
        memory.values.delete(keys.UNREADABLE.of(path))
    for episode_id in state.every_id(memory):
        known = None if memory.episodes.get(episode_id) else state.load(memory, episode_id)
        if known and not reporting.read(memory, known):
            StoredSession(memory, episode_id).drop_state()


def clear_version_3_work(forgotten: Forgotten) -> None:
    """Deletes version 3's unfinished work on forgotten sessions, which holds whole conversations."""
    memory = forgotten.memory
    gate = forgotten.on_host(memory.host).gate
    for folder in memory.places.state.glob("pending/*/"):
        ids = {layout.session_id(agent, folder.name) for agent in ("claude", "codex")}
        modified = folder.stat().st_mtime
        if ids & gate.episodes or ids & forgotten.shortened.keys() or not gate.admits_span(modified, modified):
            shutil.rmtree(folder)
