"""Keeps this machine's copy of store.toml. The copy has the time of the store's file, which shows a rollback."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from lib import database
from lib.files import write_atomic
from lib.formats import store_settings
from lib.formats.store_settings import NAME, StoreSettings
from lib.store.share import FileRefused, Share


def refresh(copy: Path, share: Share, data: bytes | None) -> StoreSettings:
    """Updates the copy from `data`, which was just read from the store, and returns the settings now in force."""
    if copy.exists() and copy.read_bytes() == data:
        return store_settings.load(copy)
    if data is None:
        wanted = store_settings.dump(_first_settings(share, store_settings.load(copy)))
    elif copy.exists() and _modified(share) < copy.stat().st_mtime_ns:
        wanted = _with_private_kinds(data, store_settings.load(copy).private_kinds)
    else:
        wanted = data
    is_in_store = wanted == data
    if not is_in_store:
        with suppress(FileRefused):  # a read-only store can still be read
            share.write(NAME, wanted)
            is_in_store = True
    if not database.reads_copies.get():
        save(copy, wanted, share if is_in_store else None)
    return store_settings.parse(wanted)


def save(copy: Path, data: bytes, share: Share | None) -> None:
    """Writes the copy. Give the `share` if its store.toml has the same content."""
    modified = _modified(share) if share else 0
    write_atomic(copy, data)
    if modified:
        os.utime(copy, ns=(modified, modified))


def _modified(share: Share) -> int:
    stamp = share.list("", deep=False).get(NAME)
    return stamp.mtime_ns if stamp else 0


def _with_private_kinds(data: bytes, kinds: tuple[str, ...]) -> bytes:
    """Adds private kinds that a restored store.toml lacks, since a backup must not make them visible again."""
    from lib.toml_edit import edited

    present = store_settings.parse(data).private_kinds
    missing = [kind for kind in kinds if kind not in present]
    return edited(data, NAME, ["private_kinds"], [*present, *missing]) if missing else data


def _first_settings(share: Share, last_seen: StoreSettings) -> StoreSettings:
    is_version_3 = b"## Sessions Timeline" in (share.read("wiki/index.md") or b"")  # it wrote Japanese
    return msgspec.structs.replace(last_seen, language="ja") if is_version_3 else last_seen
