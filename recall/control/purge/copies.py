"""Removes forbidden files that the catalog does not hold: conflict copies, temporary files, the predecessor's."""

import re
import shutil
import time
from contextlib import suppress

from lib import locks, markdown
from lib.catalog.mirror import MAX_SNAPSHOT_BYTES
from lib.errors import BadInput
from lib.files import TEMPORARY
from lib.formats import episode_file, layout
from lib.store import staging
from lib.store.share import Stamp
from lib.text import fingerprint
from recall.control import sessions
from recall.control.tombstones import Forgotten, name_hash
from session import snapshot

_FOLDERS = (*layout.FOLDERS, "trashbox")
_ABANDONED_SECONDS = 3600
_END_OF_NAME = re.compile(r"[ .(]|_conflict|__r|_\w+_Conflict")


def clear_store(forgotten: Forgotten, *, every_temporary: bool) -> None:
    """A temporary file may be cut short, so it cannot be judged. Removing one in use only has its writer try again."""
    db, share = forgotten.memory.db, forgotten.memory.share()
    held = {path for (path,) in db.execute("SELECT path FROM files WHERE error IS NULL")}
    for path, stamp in [item for folder in _FOLDERS for item in share.list(folder).items() if item[0] not in held]:
        if path.rpartition("/")[2].startswith(TEMPORARY):
            if every_temporary or time.time() - stamp.mtime_ns / 1e9 > _ABANDONED_SECONDS:
                share.remove(path)
        # A file that the next scan will read is judged then, when its turns can be told apart.
        elif not layout.area(path) or db.execute("SELECT 1 FROM files WHERE path = ?", (path,)).fetchone():
            _judge(forgotten, path, stamp)


def _judge(forgotten: Forgotten, path: str, stamp: Stamp) -> None:
    db, share, version = forgotten.memory.db, forgotten.memory.share(), fingerprint(path, str(stamp))
    if db.execute("SELECT 1 FROM purge_allowed WHERE file = ?", (version,)).fetchone():
        return
    if _has_forgotten_name(forgotten, path) or is_forbidden(
        forgotten, path, share.read(path, MAX_SNAPSHOT_BYTES, stamp.size) or b""
    ):
        share.remove(path)
        db.execute("DELETE FROM files WHERE path = ? AND error IS NOT NULL", (path,))
    else:
        db.execute("INSERT OR IGNORE INTO purge_allowed VALUES (?)", (version,))


def _has_forgotten_name(forgotten: Forgotten, path: str) -> bool:
    """A copy keeps the name, and adds to its end."""
    name = path.rpartition("/")[2].removeprefix("._")
    return any(fingerprint(name[: end.start()]) in forgotten.names for end in _END_OF_NAME.finditer(name))


def is_forbidden(forgotten: Forgotten, path: str, data: bytes) -> bool:
    with suppress(BadInput, ValueError, RecursionError):
        if ".jsonl" in path:
            session = sessions.Session(forgotten.memory, sessions.identify(data), [path])
            gate = session.gate(forgotten)
            return session.id in gate.episodes or bool(sessions.refused(snapshot.load(data), gate))
        if ".json" in path:
            return forgotten.forbids_fact(data) if path.startswith("facts/") else forgotten.forbids_edit(data)
        if ".md" in path:
            return _is_forbidden_episode(forgotten, path, data) or (
                not path.startswith("raw/") and _links_to_forgotten(forgotten, data)
            )
    return False


def _is_forbidden_episode(forgotten: Forgotten, path: str, data: bytes) -> bool:
    copy = episode_file.parse(path, data, forgotten.memory.zone)
    if forgotten.forbids(copy) or copy.fingerprint in forgotten.contents:
        return True
    return bool((copy.host or copy.text("session_id")) and forgotten.ranges_in(copy))  # never a user's own file


def _links_to_forgotten(forgotten: Forgotten, page: bytes) -> bool:
    links = markdown.linked(page.decode(errors="replace"))
    return any(name_hash(link) in forgotten.names for link in links)


def clear_machine(forgotten: Forgotten) -> None:
    memory, state = forgotten.memory, forgotten.memory.places.state
    with locks.hold(state, "staging"):
        for file in memory.staging.rglob(f"{TEMPORARY}*"):
            file.unlink()
        for path, files in staging.waiting(memory.staging).items():
            is_held = memory.db.execute("SELECT 1 FROM files WHERE path = ? AND error IS NULL", (path,)).fetchone()
            for file in files[:-1] if is_held else files:  # the catalog knows only the newest version
                if is_forbidden(forgotten, path, file.read_bytes()):
                    file.unlink()
    gate = forgotten.on_host(memory.host).gate
    for folder in state.glob("pending/*/"):  # the predecessor's unfinished work holds whole conversations
        ids, at = {layout.session_id(agent, folder.name) for agent in ("claude", "codex")}, folder.stat().st_mtime
        if ids & gate.episodes or ids & forgotten.shortened.keys() or not gate.admits_span(at, at):
            shutil.rmtree(folder)
