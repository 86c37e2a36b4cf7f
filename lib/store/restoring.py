"""Puts vanished files back into the store. Safe to interrupt, and to repeat: a copy is kept until the store has it."""

from collections.abc import Iterable

from lib.catalog import vanished
from lib.catalog.vanished import Vanished
from lib.formats import layout, versions
from lib.memory import Memory
from lib.store import publishing


def restore(memory: Memory, files: Iterable[Vanished]) -> None:
    """Writes files back, or raises StoreAway. Run the purge first, so that none is forgotten, and scan afterwards."""
    # As in publishing, an episode comes after its facts, its snapshot and its older revisions.
    for file in sorted(files, key=lambda file: (bool(file.episode), not layout.revision(file.path))):
        if (data := vanished.content(memory.db, file)) is not None:
            with publishing.lock(memory, layout.plain(file.path)):
                _put_back(memory, file, data)
            vanished.discard(memory.db, [file])


def _put_back(memory: Memory, file: Vanished, data: bytes) -> None:
    """Writes one file back. Of two versions of an episode the older becomes a revision, so that neither is lost."""
    share, path, zone = memory.share(), file.path, memory.zone
    if path.endswith(".jsonl"):  # the catalog compresses these
        import pyzstd

        data = pyzstd.decompress(data)
    present = share.read(path, size=len(data)) or b""
    if present == data:
        return
    is_newer = versions.is_older(path, present, data, zone, if_tied=file.replaced)
    if file.episode and present.strip(b"\0"):
        kept, found = versions.parsed(path, data, zone), versions.parsed(path, present, zone)
        is_newer = (is_newer or not found) and not layout.revision(path)
        older, successor = (present, kept) if is_newer else (data, found)
        publishing.retire(memory, share, layout.plain(path), older, successor)
    if is_newer:
        share.write(path, data)
        if file.modified and not present:  # a file with no date in it is dated by this
            share.backdate(path, file.modified)
