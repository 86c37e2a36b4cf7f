"""Applies the tombstones to the files that vanished from the store, which the catalog still keeps."""

from collections.abc import Callable, Iterator

from forget.purge import copies
from lib.catalog import edit_files, vanished
from lib.catalog.vanished import Vanished
from lib.formats import edits, layout, versions
from lib.memory import Memory
from lib.privacy import purge_state
from lib.privacy.forgotten import Forgotten
from lib.text import fingerprint
from recording.activity import stretches
from session.forgetting import scanning, stored
from wiki.user_edits import notes


def check(memory: Memory, erase: Callable[[], bool]) -> bool:
    """Checks the files that are new, or all of them after a new tombstone. True if any went.

    An episode that may be forgotten only in part is shown to `erase`, the purge of the catalog, which saves the rest.
    """
    db = memory.db
    if not vanished.has_any(db):
        return False
    rules = fingerprint(*edit_files.paths(db, edits.FORGETTINGS))
    if not (files := vanished.unchecked(db, rules)):
        return False
    has_erased = False
    with vanished.revived(db, memory.zone, _suspects(Forgotten(memory), files)):
        while erase():
            has_erased = True
        forgotten = Forgotten(memory)
        # What the purge has just spared stays. Any other file can only be judged whole.
        forbidden = [file for file in files if not vanished.is_revived(db, file) and _is_forbidden(forgotten, file)]
        if forbidden:
            purge_state.require(memory, purge_state.SCRUB_DUE)
        vanished.discard(db, forbidden)
    vanished.mark_checked(db, files, rules)
    return has_erased or bool(forbidden)


def _suspects(forgotten: Forgotten, files: list[Vanished]) -> list[Vanished]:
    """Returns the kept revisions, snapshots and segments of every episode that a tombstone may touch."""
    memory, kept = forgotten.memory, vanished.every(forgotten.memory.db)
    ids = {file.path: file.episode for file in kept if file.episode}
    owners = {file: _owner(memory, file, ids) for file in kept}
    touched = {owners[file] for file in _touched(forgotten, files) if file in owners} - forgotten.gate.episodes - {""}
    # Where the store has what is left of a session already, that must not be made again from an earlier copy.
    for file in kept:
        is_cut = file.episode in touched and file.episode in forgotten.shortened
        old = versions.parsed(file.path, vanished.content(memory.db, file) or b"", memory.zone) if is_cut else None
        if old and forgotten.forbids(old) and not all(map(forgotten.forbids, memory.episodes.revisions(old.id))):
            touched.remove(file.episode)
    return [file for file in kept if owners[file] in touched]


def _owner(memory: Memory, file: Vanished, ids: dict[str, str]) -> str:
    """Returns the id of the episode that a file is part of; empty if none."""
    if layout.area(file.path) == "snapshot":
        return ids.get(layout.snapshot_owner(file.path)) or stored.identify(vanished.content(memory.db, file) or b"")
    if file.path.startswith("facts/segment/"):
        return file.path.rpartition("/")[2].partition(".")[0]
    return file.episode


def _touched(forgotten: Forgotten, files: list[Vanished]) -> Iterator[Vanished]:
    memory = forgotten.memory
    for file in files:
        data = vanished.content(memory.db, file) or b""
        if layout.area(file.path) == "snapshot" and scanning.may_hold(forgotten, data):
            yield file
        elif episode := file.episode and versions.parsed(file.path, data, memory.zone, file.modified):
            is_stretch = episode.kind == stretches.KIND
            if is_stretch or episode.id in forgotten.shortened or forgotten.overlaps(episode.start, episode.end):
                yield file


def _is_forbidden(forgotten: Forgotten, file: Vanished) -> bool:
    if layout.area(file.path) == "page" and notes.address(file.path) in forgotten.pages:
        return True
    data = vanished.content(forgotten.memory.db, file)
    return data is not None and copies.is_forbidden(forgotten, file.path, data)
