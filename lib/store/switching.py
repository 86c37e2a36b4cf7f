"""Recognises a store by its id, and moves staged files and jobs when the main store or its path changes."""

import re
import shutil
from contextlib import closing, suppress

import msgspec

from lib import database, locks
from lib.catalog import mirror, tables
from lib.errors import StoreAway
from lib.files import write_atomic
from lib.formats import edits, layout
from lib.store import local_state, staging
from lib.store.local_state import LocalState
from lib.store.share import FileRefused, Share
from lib.work import queue_file

ID_FOLDER = ".store-id"
"""Holds an empty file named by the id. Two machines that each make one at the same moment both keep theirs."""
_STORE_NOTES = ("session/", "purge/")
"""The notes that a store's jobs need. The others are about this machine."""
_SAMPLED_FILES = 20


class OtherStore(StoreAway):
    """The folder holds a store, but not the one that this machine knows at that path."""


def ids_of(share: Share) -> list[str]:
    names = (path.rpartition("/")[2] for path in share.list(ID_FOLDER, deep=False))
    return sorted(name for name in names if re.fullmatch("[0-9a-f]{16}", name))


def identify(state: LocalState, share: Share) -> bool:
    """Makes sure that it is the store that `state` came from. True if staged files have come or changed."""
    found, known = ids_of(share), state.store_id
    if known and found and known not in found:
        raise OtherStore(
            f"{share.root} holds another store than before; mount the earlier one, or change to this one with "
            f"`episodic setup --store {share.root}`."
        )
    if not found and not database.reads_copies.get():  # a new store, one of an earlier release, or a backup of that
        found = [known or layout.new_id()]
        try:
            share.write(f"{ID_FOLDER}/{found[0]}", b"")
        except FileRefused:  # a read-only store can still be read
            found = []
    if known or database.reads_copies.get():
        return False
    with locks.hold(state.places.state, local_state.LOCK):
        if not state.settings.exists() and share.list("raw"):
            _withdraw_ranges(state)
        for other in state.others() if state.is_main else ():
            if _is_state_of(other, share, found):  # the same store, known by another path
                take_over(state, other)
                delete(other)
        if found:
            write_atomic(state.id_file, found[0].encode())
    return True


def _is_state_of(state: LocalState, share: Share, ids: list[str]) -> bool:
    """A store that was last seen without an id is recognised by its episodes, whose names are unique."""
    if state.store_id or not state.catalog.exists():
        return state.store_id in ids
    with closing(state.open_catalog()) as db:
        query = "SELECT path FROM episodes WHERE NOT staged AND host != '' ORDER BY start DESC LIMIT ?"
        return any(share.read(path, 1) for (path,) in db.execute(query, (_SAMPLED_FILES,)).fetchall())


def set_aside(state: LocalState) -> None:
    """Leaves the main store's staged files and jobs in its own folder. Safe to interrupt, and to repeat.

    If that store was never reached they belong to none yet, and stay for the next.
    """
    with closing(state.open_catalog()) as db:
        for path, data in db.execute("SELECT path, json FROM edits WHERE type IN (?, ?, ?)", edits.FORGETTINGS):
            edits.keep_on_machine(state.places, path, data)
    if not state.settings.exists():
        _withdraw_ranges(state)
        delete(state)
        return
    _move_staged(state, state.aside())
    _move_jobs(state, state.aside())


def take_over(state: LocalState, other: LocalState) -> None:
    """Gives `state` the staged files and the jobs that wait in the other's folder."""
    _move_staged(other, state)
    if (other.folder / queue_file.NAME).exists():
        _move_jobs(other, state)
        database.delete(other.folder / queue_file.NAME)


def delete(state: LocalState) -> None:
    """Once nothing waits in its folder."""
    for file in tables.inherited(state.folder, state.places.state):  # `forget` would no longer know whose it is
        database.delete(file)
    shutil.rmtree(state.folder, ignore_errors=True)


def _withdraw_ranges(state: LocalState) -> None:
    """A forgetting from before the store was first reached keeps only what it names: the user saw no more than that.

    Its range of time goes on holding for what this machine records.
    """
    with locks.hold(state.places.state, "staging"):
        for path, files in staging.waiting(state.staging).items():
            if path.split("/")[1] not in edits.FORGETTINGS or layout.area(path) != "edit":
                continue
            edits.keep_on_machine(state.places, path, data := files[-1].read_bytes())
            with suppress(msgspec.DecodeError):
                edit = msgspec.json.decode(data, type=edits.Edit[dict[str, object]])
                named = {key: edit.payload[key] for key in edit.payload.keys() - {"since", "until", "project", "pages"}}
                if edit.type == "tombstone" and named:
                    write_atomic(files[-1], msgspec.json.encode(msgspec.structs.replace(edit, payload=named)))
                else:
                    files[-1].unlink()
            with closing(state.open_catalog()) as db:
                mirror.drop(db, path)


def _move_staged(source: LocalState, target: LocalState) -> None:
    with locks.hold(source.places.state, "staging"):
        for path, files in staging.waiting(source.staging).items():
            for file in files:
                _add_version(target, path, file.read_bytes())
                file.unlink()
    if not source.is_main:
        shutil.rmtree(source.staging, ignore_errors=True)


def _add_version(target: LocalState, path: str, data: bytes) -> None:
    newest = staging.file_for(target.staging, path)
    if layout.area(path) == "episode" and newest.exists() and (earlier := newest.read_bytes()) != data:
        write_atomic(staging.next_earlier(target.staging, path), earlier)
    write_atomic(newest, data)


def _move_jobs(source: LocalState, target: LocalState) -> None:
    columns = "kind, key, payload, due, queued, rank, tries, state, error"
    with closing(queue_file.open_database(source.queue_folder)) as old:
        with closing(queue_file.open_database(target.queue_folder)) as new, database.transaction(new):
            jobs = old.execute(f"SELECT {columns} FROM jobs")
            new.executemany(f"INSERT OR IGNORE INTO jobs ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", jobs)
            for prefix in _STORE_NOTES:
                notes = old.execute("SELECT key, value FROM notes WHERE key GLOB ?", (f"{prefix}*",))
                new.executemany("REPLACE INTO notes VALUES (?, ?)", notes)
        old.execute("DELETE FROM jobs")
