"""Copies one store's files into another, so that what either has forgotten erases nothing of the other's."""

from contextlib import suppress

import msgspec

from lib.catalog import snapshots
from lib.formats import edits, layout
from lib.formats.entry_types import TypeChange
from lib.memory import Memory
from lib.privacy.forgotten import Forgotten, overlaps
from lib.privacy.gate import AFTER, ClockSkew, Tombstone
from lib.store import publishing, saving
from lib.text import fingerprint
from recording.activity import forgetting as activity
from session.forgetting.scanning import span_of


def carry(source: Memory, target: Memory) -> int:
    """Copies the files, and returns how many. Both catalogs must be current.

    Nothing is overwritten. Where both stores have an episode, publishing keeps the lesser as a revision.
    """
    cleared: dict[str, str] = {}
    if not _is_copy(source, target):
        _exempt(source, target)
        cleared = {
            page: tombstone.id for tombstone in edits.every(target.db, Tombstone) for page in tombstone.payload.pages
        }
    while publishing.publish_waiting(source):
        pass
    old, new, count, staying = source.share(), target.share(), 0, _not_copied(source, target)
    for folder in layout.FOLDERS:
        for path, stamp in old.list(folder).items():
            if "/." in path or path.startswith(staying) or (data := old.read(path, size=stamp.size)) is None:
                continue
            if (present := new.read(path, size=stamp.size)) is None:
                new.write(path, _exempted(data, cleared) if path.startswith("edits/note/") else data)
                count += 1
            elif present != data and layout.area(path) == "episode":
                saving.stage(target, layout.plain(path), data)
                count += 1
    return count


def _is_copy(source: Memory, target: Memory) -> bool:
    """Whether the user has copied the store, id and all. Then its tombstones hold in both."""
    return source.local.store_id == target.local.store_id != ""


def _not_copied(source: Memory, target: Memory) -> tuple[str, ...]:
    """Returns the prefixes of the paths not to copy: tombstones, and types that the target defines too."""
    if _is_copy(source, target):
        return ()
    defined = {edit.payload.definition.name for edit in edits.every(target.db, TypeChange)}
    types = [edit.path for edit in edits.every(source.db, TypeChange) if edit.payload.definition.name in defined]
    return (*(f"edits/{kind}/" for kind in edits.FORGETTINGS), *types)


def _exempt(source: Memory, target: Memory) -> None:
    """Publishes a ClockSkew for each range that the target forgot, and each host that brings work of that time."""
    ranges = [(rule.tombstone, rule.span) for rule in Forgotten(target, None).ranges]
    ranges += [(edit_id, gone.span) for edit_id, gone in activity.ranges(target).items()]
    episodes = source.episodes.find(retired=True) if ranges else []
    # A snapshot is stored before its session's first report.
    unreported = [
        span_of(data) for file in snapshots.orphans(source.db) if (data := snapshots.get(source.db, file.path))
    ]
    for edit_id, (since, until) in ranges:
        hosts = {one.host for one in episodes if overlaps(one.spans, since, until)}
        if overlaps(unreported, since, until):
            hosts.add(source.host)
        for host in sorted(hosts):
            skew = ClockSkew(tombstone=edit_id, host=host, at=0)
            publishing.publish(target, saving.save_edit(target, skew, fingerprint(ClockSkew.TYPE, edit_id, host)).path)


def _exempted(note: bytes, cleared: dict[str, str]) -> bytes:
    """Marks a note as later than the tombstone that cleared its page, so that it is not erased."""
    with suppress(msgspec.DecodeError):
        edit = msgspec.json.decode(note, type=edits.Edit[dict[str, object]])
        if tombstone := cleared.get(str(edit.payload.get("page"))):
            return msgspec.json.encode(msgspec.structs.replace(edit, payload=edit.payload | {AFTER: [tombstone]}))
    return note
