"""Files that the catalog does not hold: conflict copies, temporary files, and what the predecessor kept."""

import re
import shutil
import time
from contextlib import suppress
from urllib.parse import unquote

from filelock import FileLock

from lib import episode_file, layout, staging
from lib.catalog.mirror import MAX_SNAPSHOT_BYTES
from lib.errors import BadInput
from lib.files import TEMPORARY
from lib.text import fingerprint, nfc
from recall.control import sessions
from recall.control.ban import Ban, name_mark
from session import snapshot

_FOLDERS = (*layout.FOLDERS, "trashbox")
_ABANDONED_SECONDS = 3600
_LINK = re.compile(r"\]\(<?([^)>#]+\.md)")


def clear_store(ban: Ban, *, every_temporary: bool) -> None:
    """A temporary file may be cut short, and so unknowable. Removing one in use only has its writer try again."""
    db, share = ban.memory.db, ban.memory.share()
    held = {path for (path,) in db.execute("SELECT path FROM files WHERE error IS NULL")}
    for path, stamp in [item for folder in _FOLDERS for item in share.list(folder).items() if item[0] not in held]:
        mark = fingerprint(path, str(stamp))
        if path.rpartition("/")[2].startswith(TEMPORARY):
            if every_temporary or time.time() - stamp.mtime_ns / 1e9 > _ABANDONED_SECONDS:
                share.remove(path)
        elif _is_stray(ban, path) and not db.execute("SELECT 1 FROM purge_passed WHERE mark = ?", (mark,)).fetchone():
            if _is_named(ban, path) or _holds(ban, path, share.read(path, MAX_SNAPSHOT_BYTES, stamp.size) or b""):
                share.remove(path)
                db.execute("DELETE FROM files WHERE path = ? AND error IS NOT NULL", (path,))
            else:
                db.execute("INSERT OR IGNORE INTO purge_passed VALUES (?)", (mark,))


def _is_stray(ban: Ban, path: str) -> bool:
    """One that the next scan will read is judged then, when its turns can be told apart."""
    return not layout.area(path) or bool(
        ban.memory.db.execute("SELECT 1 FROM files WHERE path = ?", (path,)).fetchone()
    )


def _is_named(ban: Ban, path: str) -> bool:
    """Copies keep the name, and add to its end."""
    name = path.rpartition("/")[2].removeprefix("._")
    return any(
        fingerprint(name[: end.start()]) in ban.names for end in re.finditer(r"[ .(]|_conflict|__r|_\w+_Conflict", name)
    )


def _holds(ban: Ban, path: str, data: bytes) -> bool:
    with suppress(BadInput, ValueError, RecursionError):
        if ".jsonl" in path:
            key = sessions.identify(data)
            session = sessions.Session(ban.memory, key, [path])
            fenced = session.within(ban.at(session.host).gate)
            return key in ban.gate.episodes or bool(sessions.refused(snapshot.load(data), fenced))
        if ".json" in path:
            return ban.forbids_fact(data) if path.startswith("facts/") else ban.forbids_edit(data)
        if ".md" in path:
            return _holds_episode(ban, path, data) or (not path.startswith("raw/") and cites(ban, data))
    return False


def _holds_episode(ban: Ban, path: str, data: bytes) -> bool:
    copy = episode_file.parse(path, data, ban.memory.zone)
    is_ours = bool(copy.host or copy.text("session_id"))
    return ban.forbids(copy) or copy.fingerprint in ban.contents or (is_ours and bool(ban.ranges_unknown_to(copy)))


def cites(ban: Ban, page: bytes) -> bool:
    return any(name_mark(nfc(unquote(link))) in ban.names for link in _LINK.findall(page.decode(errors="replace")))


def clear_machine(ban: Ban) -> None:
    memory, state = ban.memory, ban.memory.places.state
    with FileLock(state / "staging.lock"):
        for file in memory.staging.rglob(f"{TEMPORARY}*"):
            file.unlink()
        for path, files in staging.waiting(memory.staging).items():
            is_held = memory.db.execute("SELECT 1 FROM files WHERE path = ? AND error IS NULL", (path,)).fetchone()
            for file in files[:-1] if is_held else files:  # the catalog knows only the newest version
                if _holds(ban, path, file.read_bytes()):
                    file.unlink()
    for folder in state.glob("pending/*/"):  # the predecessor's unfinished work holds whole conversations
        keys = {layout.session_id(agent, folder.name) for agent in ("claude", "codex")}
        if (
            keys & ban.gate.episodes
            or keys & ban.cuts.keys()
            or not ban.at(memory.host).gate.admits_span(*[folder.stat().st_mtime] * 2)
        ):
            shutil.rmtree(folder)
