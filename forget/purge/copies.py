"""Takes forgotten words out of the files that the purge does not otherwise reach.

Those are copies anywhere in the store (conflict copies, renamed pages, a trash folder, a sync tool's old versions),
temporary files, and version 3's files. The store may be part of a user's vault, so a file outside our folders
is changed only if its content or its name shows that it is ours.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from lib import health, locks
from lib.catalog import files, mirror, pages
from lib.errors import BadInput
from lib.files import TEMPORARY
from lib.formats import episode_file, layout
from lib.formats.kinds import WIKI_FOLDERS
from lib.memory import Memory
from lib.privacy import purge_state
from lib.privacy.forgotten import Forgotten
from lib.store import removal, staging
from lib.store.share import FileRefused, Stamp
from lib.text import fingerprint
from session.forgetting import leftovers, shortening
from wiki import forgetting as wiki
from wiki.pages import engine
from wiki.user_edits import conflict_copies, scrubbing

_FOLDERS = tuple(f"{folder}/" for folder in (*layout.FOLDERS, "trashbox"))
_UNCHANGEABLE = (".git", ".hg", ".zfs", ".snapshot", ".snapshots", "#snapshot", "@Recently-Snapshot")
"""Version control and a NAS's snapshots."""
_ABANDONED_SECONDS = 3600
_START_OF_NAME = re.compile(r"^\.(_|syncthing\.)?|^~syncthing~")
_END_OF_NAME = re.compile(r"[ .(~-]|_conflict|__r|_\w+_Conflict")
_EPISODE_NAME = re.compile(r"\d{6}_")
_OUR_FORMAT = re.compile(r"\.(md|json)", re.IGNORECASE)
_KINDS = ("note", "notes", *WIKI_FOLDERS)


def clear_store(forgotten: Forgotten, *, every_temporary: bool) -> None:
    """Removes or scrubs the forbidden copies in the store, and removes abandoned temporary files.

    A temporary file may be cut short, so it cannot be judged. Removing one in use only has its writer try again.
    """
    memory, share = forgotten.memory, forgotten.memory.share()
    engine.WIKI.prepare(memory)
    conflict_copies.take_notes(memory)
    scrubber = scrubbing.Scrubber(memory, forgotten.pages)
    for path, stamp in _candidates(forgotten):
        if path.rpartition("/")[2].startswith(TEMPORARY):
            if every_temporary or time.time() - stamp.mtime_ns / 1e9 > _ABANDONED_SECONDS:
                share.remove(path)
        # A file that the next scan will read is judged then, when its turns can be told apart.
        elif not layout.area(path) or files.get(memory.db, path):
            try:
                _judge(forgotten, scrubber, path, stamp)
            except FileRefused:
                if path.startswith(_FOLDERS):
                    raise
                folder = path.partition("/")[0] if "/" in path else "the store's folder"
                health.note_error(memory, f"A file in {folder} may hold forgotten text, but access to it is refused.")


def _checked_in_catalog(memory: Memory) -> set[str]:
    """Returns the paths that `stored_files` and the wiki see to. A moved page, even in raw/, is not among them."""
    readable = {file.path for file in files.every(memory.db) if file.error is None}
    stray_pages = set(pages.paths(memory.db)) - wiki.generated_pages(memory)
    generators = memory.episodes.fields("path", "meta.generator", retired=True)
    return readable - stray_pages - {path for path, name in generators if str(name).startswith("episodic ")}


def _candidates(forgotten: Forgotten) -> Iterator[tuple[str, Stamp]]:
    """Yields the files to check. A folder with a canary of its own is another store, and is left alone."""
    memory = forgotten.memory
    held = _checked_in_catalog(memory)
    found, canary = memory.share().list("", skip=_UNCHANGEABLE), memory.config.mount_canary_filename
    roots = [path.removesuffix(canary) for path in found if path.endswith(f"/{canary}")]
    others = tuple(root for root in roots if not layout.is_hidden(root) and root not in _FOLDERS)
    return ((path, stamp) for path, stamp in found.items() if path not in held and not path.startswith(others))


def _judge(forgotten: Forgotten, scrubber: scrubbing.Scrubber, path: str, stamp: Stamp) -> None:
    memory, share, version = forgotten.memory, forgotten.memory.share(), fingerprint(path, str(stamp))
    if purge_state.is_allowed(memory.db, version):
        return
    is_readable = _OUR_FORMAT.search(path.rpartition("/")[2]) and stamp.size <= mirror.MAX_SNAPSHOT_BYTES
    data = (share.read(path, size=stamp.size) if is_readable else None) or b""
    if page := wiki.as_page(data):
        if wiki.is_in_place(path, page) or not scrubber.is_ready:
            return
        kept = scrubber.scrub(path, page, data)
    else:
        kept = None if _has_forgotten_name(forgotten, path) or is_forbidden(forgotten, path, data) else data
    if kept is None:
        share.remove(path)
        removal.drop(memory, [path])
    elif kept == data:
        purge_state.allow(memory.db, [version])
    elif share.read(path) == data:  # or else the user has just saved it, and the next look judges it
        share.write(path, kept)
        if layout.area(path):
            mirror.absorb(memory.db, path, kept, memory.zone, staged=False, modified=time.time())


def _name(path: str) -> str:
    return _START_OF_NAME.sub("", path.rpartition("/")[2])


def _has_forgotten_name(forgotten: Forgotten, path: str) -> bool:
    """Whether its name is a forgotten file's with something added. A user's own file may share a page's name."""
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
            return is_ours and shortening.forbids_snapshot(forgotten, path, data)
    elif ".json" in name:
        for forbids in (Forgotten.forbids_fact, wiki.forbids_edit):
            with suppress(BadInput, ValueError, RecursionError, msgspec.MsgspecError):
                return forbids(forgotten, data)
    elif page := wiki.as_page(data):
        return wiki.may_hold_forgotten(forgotten.memory, path, page)
    else:
        with suppress(BadInput, ValueError, RecursionError):
            return _is_forbidden_episode(forgotten, path, data)
    return False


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
    """Removes the forbidden and the temporary files from staging, and version 3's unfinished work."""
    memory, state = forgotten.memory, forgotten.memory.places.state
    with locks.hold(state, "staging"):
        for file in memory.staging.rglob(f"{TEMPORARY}*"):
            file.unlink()
        for path, versions in staging.waiting(memory.staging).items():
            is_held = (known := files.get(memory.db, path)) and known.error is None
            for file in versions[:-1] if is_held else versions:  # the catalog knows only the newest version
                if is_forbidden(forgotten, path, file.read_bytes()):
                    file.unlink()
    leftovers.clear_version_3_work(forgotten)
