"""Decides what to do when a file leaves the store or goes back to an older version, and when it counts as back."""

import re
import time
from typing import ClassVar

import msgspec

from lib import database, health, locks
from lib.catalog import fact_files, files, mirror, vanished
from lib.catalog.vanished import Vanished
from lib.formats import edits, layout, versions
from lib.memory import Memory
from lib.store import staging
from lib.text import fingerprint

_GENERATED = re.compile(rb"(?m)episodic:seal|^(generator|updated_at|mention_count|source_count|slug):")
"""A page of ours or of version 3, which is made again and need not be kept."""
_VERSION_KEYS = ("updated_at", "supersedes", "summary")
"""An edit by hand leaves these as they were."""
_ALERT = "vanished"


class Expiry(msgspec.Struct, frozen=True, kw_only=True):
    """An edit that tells other machines that files were removed on purpose, so that they keep no copy."""

    TYPE: ClassVar[str] = "expiry"

    paths: tuple[str, ...]
    """The fingerprint of each."""


def is_forgetting(path: str) -> bool:
    """Whether it is an edit that erases. Those are published again without asking."""
    return layout.area(path) == "edit" and path.split("/")[1] in edits.FORGETTINGS


def stage_again(memory: Memory, path: str) -> bool:
    """Stages the catalog's copy of a tombstone that the store has lost. False if it has none."""
    with locks.hold(memory.places.state, "staging"):
        if (data := mirror.content(memory.db, path)) is None:
            return False
        staging.put(memory.staging, path, data)
        mirror.absorb(memory.db, path, data, memory.zone, staged=True)
    return True


def keep_missing(memory: Memory, path: str, modified: float) -> None:
    """Keeps a copy of a file that has left the store. Call it before the catalog drops the file."""
    if (data := mirror.content(memory.db, path)) and not _is_generated(path, data):
        vanished.keep(memory.db, path, data, modified)


def keep_if_newer(memory: Memory, path: str, found: bytes, modified: float, *, is_backdated: bool) -> None:
    """Keeps the catalog's version of a file if the store's is older. `is_backdated` says that its time went back."""
    known = mirror.content(memory.db, path)
    if not known or known == found or _is_generated(path, known):
        return
    if versions.is_older(path, found, known, memory.zone, if_tied=is_backdated):
        vanished.keep(memory.db, path, known, modified, replaced=True)


def _is_generated(path: str, data: bytes) -> bool:
    return layout.area(path) == "page" and bool(_GENERATED.search(data))


def review(memory: Memory) -> bool:
    """Raises or clears the alert about vanished files. Run it after the purge, so that forgotten files raise none."""
    db = memory.db
    if vanished.has_any(db):
        discard_unneeded(memory)
        vanished.mark_mass(db)
    if vanished.is_mass(db):
        health.raise_alert(memory.places, _ALERT, _announcement(vanished.every(db)))
    else:
        health.clear_alert(memory.places, _ALERT)
    return False


def _announcement(kept: list[Vanished]) -> str:
    return (
        f"Files have vanished from the store ({len(kept)}). This machine keeps them until "
        f"{time.strftime('%Y-%m-%d', time.localtime(min(file.expires for file in kept)))}, and leaves the wiki as it "
        "is. `episodic restore` lists them; add --apply to put them back, or --discard --apply to let them go."
    )


def discard_unneeded(memory: Memory) -> None:
    """Discards the kept files that are back, were removed by a retention setting, or have been kept long enough."""
    db, now = memory.db, time.time()
    if not (kept := vanished.every(db)):
        return
    expired = {name for edit in edits.every(db, Expiry) for name in edit.payload.paths}
    vanished.discard(db, [file for file in kept if file.expires < now or fingerprint(file.path) in expired])
    with database.transaction(db):  # or the purge could revive a file meanwhile, which would then seem back
        if candidates := vanished.with_counterpart(db):
            digests = {file.digest for file in files.every(db) if file.error is None}
            vanished.discard(db, [file for file in candidates if file.digest in digests or _is_back(memory, file)])


def _is_back(memory: Memory, file: Vanished) -> bool:
    """Whether the catalog has a file that takes its place: a revision, a moved or edited copy, or a later answer."""
    db, zone, data = memory.db, memory.zone, vanished.content(memory.db, file) or b""
    if file.episode:
        kept = versions.parsed(file.path, data, zone)
        revisions = memory.episodes.revisions(file.episode)
        if not kept or any(versions.is_same(one, kept) for one in revisions):
            return bool(kept)
        edited = (one for one in revisions if all(one.text(key) == kept.text(key) for key in _VERSION_KEYS))
        return not file.replaced and any(layout.revision(one.path) == layout.revision(file.path) for one in edited)
    if file.path.startswith("facts/overview/"):  # whoever saves a page's overview removes the one before
        subject = file.path.rpartition("/")[2].partition(".")[0]
        return any(fact_files.about(db, "overview", subject))
    present = mirror.content(db, file.path)
    return present is not None and not versions.is_older(file.path, present, data, zone)
