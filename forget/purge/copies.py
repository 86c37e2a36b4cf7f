"""Takes forgotten words out of the files that the purge does not otherwise reach.

Those are copies anywhere in the store (conflict copies, renamed pages, a trash folder, a sync tool's old versions),
temporary files, and the predecessor's files. The store may be part of a user's vault, so a file outside our folders
is changed only if its content or its name shows that it is ours.
"""

import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from forget import sessions
from forget.tombstones import Forgotten
from lib import health, locks
from lib.catalog import mirror
from lib.errors import BadInput
from lib.files import TEMPORARY
from lib.formats import episode_file, layout
from lib.formats.kinds import WIKI_FOLDERS
from lib.memory import Memory
from lib.store import removal, staging
from lib.store.share import FileRefused, Stamp
from lib.text import fingerprint
from session.capture import snapshot
from wiki import version3
from wiki.pages import engine, index, page_file
from wiki.user_edits import conflict_copies, outdated, scrubbing

_FOLDERS = tuple(f"{folder}/" for folder in (*layout.FOLDERS, "trashbox"))
_UNCHANGEABLE = (".git", ".hg", ".zfs", ".snapshot", ".snapshots", "#snapshot", "@Recently-Snapshot")
"""Version control and a NAS's snapshots."""
_ABANDONED_SECONDS = 3600
_START_OF_NAME = re.compile(r"^\.(_|syncthing\.)?|^~syncthing~")
_END_OF_NAME = re.compile(r"[ .(~-]|_conflict|__r|_\w+_Conflict")
_EPISODE_NAME = re.compile(r"\d{6}_")
_OUR_FORMAT = re.compile(r"\.(md|json)", re.IGNORECASE)
_KINDS = ("note", "notes", *WIKI_FOLDERS)
_HELD = """SELECT path FROM files WHERE error IS NULL
           EXCEPT SELECT path FROM pages WHERE path NOT IN (SELECT path FROM wiki_pages)
           EXCEPT SELECT path FROM episodes WHERE json_extract(meta, '$.generator') GLOB 'episodic *'"""
"""The files that are judged in the catalog. A page that was moved, even into raw/, is not among them."""


def clear_store(forgotten: Forgotten, *, every_temporary: bool) -> None:
    """A temporary file may be cut short, so it cannot be judged. Removing one in use only has its writer try again."""
    memory, share = forgotten.memory, forgotten.memory.share()
    engine.WIKI.prepare(memory)
    conflict_copies.take_notes(memory)
    scrubber = scrubbing.Scrubber(memory, {page for stone in forgotten.stones for page in stone.payload.pages})
    for path, stamp in _candidates(forgotten):
        if path.rpartition("/")[2].startswith(TEMPORARY):
            if every_temporary or time.time() - stamp.mtime_ns / 1e9 > _ABANDONED_SECONDS:
                share.remove(path)
        # A file that the next scan will read is judged then, when its turns can be told apart.
        elif not layout.area(path) or memory.db.execute("SELECT 1 FROM files WHERE path = ?", (path,)).fetchone():
            try:
                _judge(forgotten, scrubber, path, stamp)
            except FileRefused:
                if path.startswith(_FOLDERS):
                    raise
                folder = path.partition("/")[0] if "/" in path else "the store's folder"
                health.note_error(memory, f"A file in {folder} may hold forgotten text, but access to it is refused.")


def any_cites_forgotten(memory: Memory, pages: Iterable[str]) -> bool:
    """Whether one of these pages links to a forgotten file, as one that landed late can."""
    engine.WIKI.prepare(memory)
    links = outdated.ForgottenLinks(memory)
    return any(links.are_in((mirror.content(memory.db, path) or b"").decode(errors="replace")) for path in pages)


def _candidates(forgotten: Forgotten) -> Iterator[tuple[str, Stamp]]:
    """A folder with a canary of its own is another store, which our tombstones do not govern."""
    memory = forgotten.memory
    held = {path for (path,) in memory.db.execute(_HELD)}
    files, canary = memory.share().list("", skip=_UNCHANGEABLE), memory.config.mount_canary_filename
    roots = [path.removesuffix(canary) for path in files if path.endswith(f"/{canary}")]
    others = tuple(root for root in roots if not layout.is_hidden(root) and root not in _FOLDERS)
    return ((path, stamp) for path, stamp in files.items() if path not in held and not path.startswith(others))


def _judge(forgotten: Forgotten, scrubber: scrubbing.Scrubber, path: str, stamp: Stamp) -> None:
    memory, share, version = forgotten.memory, forgotten.memory.share(), fingerprint(path, str(stamp))
    if memory.db.execute("SELECT 1 FROM purge_allowed WHERE file = ?", (version,)).fetchone():
        return
    is_readable = _OUR_FORMAT.search(path.rpartition("/")[2]) and stamp.size <= mirror.MAX_SNAPSHOT_BYTES
    data = (share.read(path, size=stamp.size) if is_readable else None) or b""
    if page := _as_page(data):
        if _is_left_to_the_wiki(path, page) or not scrubber.is_ready:
            return
        kept = scrubber.scrub(path, page, data)
    else:
        kept = None if _has_forgotten_name(forgotten, path) or is_forbidden(forgotten, path, data) else data
    if kept is None:
        share.remove(path)
        removal.drop(memory, [path])
    elif kept == data:
        memory.db.execute("INSERT OR IGNORE INTO purge_allowed VALUES (?)", (version,))
    elif share.read(path) == data:  # or else the user has just saved it, and the next look judges it
        share.write(path, kept)
        if layout.area(path):
            mirror.absorb(memory.db, path, kept, memory.zone, staged=False, modified=time.time())


def _as_page(data: bytes) -> page_file.ParsedPage | None:
    with suppress(BadInput, UnicodeDecodeError):
        sheet = page_file.load(data)
        # An episode can quote a seal.
        if scrubbing.is_page(sheet) and (sheet.release or not sheet.meta.keys() & {"id", "session_id"}):
            return sheet
    return None


def _is_left_to_the_wiki(path: str, page: page_file.ParsedPage) -> bool:
    """The wiki removes or takes over a page that is still at its own path."""
    return layout.area(path) == "page" and (page_file.is_for(page, path) or version3.is_page(path, page))


def _name(path: str) -> str:
    return _START_OF_NAME.sub("", path.rpartition("/")[2])


def _has_forgotten_name(forgotten: Forgotten, path: str) -> bool:
    """A copy keeps the name, and adds to its end. A user's own file can be named like a person's page."""
    name = _name(path)
    ends = [end.start() for end in _END_OF_NAME.finditer(name)]
    if not _EPISODE_NAME.match(name):
        is_ours = path.startswith(_FOLDERS) and layout.area(path) != "page"
        ends = [end for end in ends if is_ours and name[end] != "-"]
    return any(fingerprint(name[:end]) in forgotten.names for end in ends)


def is_forbidden(forgotten: Forgotten, path: str, data: bytes) -> bool:
    name = _name(path)
    if ".jsonl" in name:  # elsewhere, it may be an agent's own transcript
        is_ours = bool(path.startswith(_FOLDERS) or _EPISODE_NAME.match(name))
        with suppress(BadInput, ValueError, RecursionError):
            return is_ours and _is_forbidden_snapshot(forgotten, path, data)
    elif ".json" in name:
        for forbids in (forgotten.forbids_fact, forgotten.forbids_edit):
            with suppress(BadInput, ValueError, RecursionError, msgspec.MsgspecError):
                return forbids(data)
    elif page := _as_page(data):  # the index has names, but no links to episodes
        links = outdated.ForgottenLinks(forgotten.memory, shortened=True)
        return path == index.PATH or links.may_have_changed("\n".join(page.lines))
    else:
        with suppress(BadInput, ValueError, RecursionError):
            return _is_forbidden_episode(forgotten, path, data)
    return False


def _is_forbidden_snapshot(forgotten: Forgotten, path: str, data: bytes) -> bool:
    session = sessions.Session(forgotten.memory, sessions.identify(data), [path])
    gate = session.gate(forgotten)
    return session.id in gate.episodes or bool(sessions.refused(snapshot.load(data), gate))


def _is_forbidden_episode(forgotten: Forgotten, path: str, data: bytes) -> bool:
    moved = re.search(r"(?:^|/)(raw/.+)", path)
    copy = episode_file.parse(moved[1] if moved else path, data, forgotten.memory.zone)
    if forgotten.forbids(copy) or copy.fingerprint in forgotten.contents:
        return True
    if not moved and not copy.text("kind"):  # its kind came from the folder that it has left
        fingerprints = (fingerprint(kind, copy.title, *copy.items("participants"), copy.body) for kind in _KINDS)
        return not forgotten.contents.isdisjoint(fingerprints)
    is_ours = copy.text("session_id") or (copy.host and copy.text("id") == copy.id)
    return bool(is_ours and forgotten.ranges_in(copy))  # never a user's own file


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
