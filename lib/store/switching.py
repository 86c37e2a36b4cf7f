"""Recognises a store by its id, and moves staged files and jobs when the main store or its path changes."""

import re
import shutil
from contextlib import closing, suppress

import msgspec

from lib import database, locks
from lib.catalog import edit_files, mirror, tables
from lib.catalog.episodes import Episodes
from lib.errors import StoreAway
from lib.files import write_atomic
from lib.formats import edits, layout
from lib.local_values import LocalValues
from lib.store import local_state, staging
from lib.store.local_state import LocalState
from lib.store.share import FileRefused, Share
from lib.work import queue_file
from lib.work.queue import Queue

ID_FOLDER = ".store-id"
"""Holds an empty file named by the id. Two machines that each make one at the same moment both keep theirs."""
_STORE_VALUES = ("session/", "purge/")
"""The prefixes of the local values that a store's jobs need. The others are about this machine."""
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
    """Whether the state came from this store. Without an id, that is told by its episodes, whose names are unique."""
    if state.store_id or not state.catalog.exists():
        return state.store_id in ids
    with closing(state.open_catalog()) as db:
        newest = Episodes(db).fields("path", "host", staged=False, retired=True, order="-start")
    ours = [path for path, host in newest if host]
    return any(share.read(path, 1) for path in ours[:_SAMPLED_FILES])


def set_aside(state: LocalState) -> None:
    """Leaves the main store's staged files and jobs in its own folder. Safe to interrupt, and to repeat.

    If that store was never reached they belong to none yet, and stay for the next.
    """
    with closing(state.open_catalog()) as db:
        for edit in edit_files.find(db, edits.FORGETTINGS):
            edits.keep_on_machine(state.places, edit.path, edit.data)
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
    """Deletes a store's local folder. Nothing may be waiting in it."""
    for file in tables.inherited(state.folder, state.places.state):  # `forget` would no longer know whose it is
        database.delete(file)
    shutil.rmtree(state.folder, ignore_errors=True)


def _withdraw_ranges(state: LocalState) -> None:
    """Limits tombstones from before the store was first reached to what they name, since the user saw no more.

    Their ranges of time still hold for what this machine records.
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
                staging.put(target.staging, path, file.read_bytes())
                file.unlink()
    if not source.is_main:
        shutil.rmtree(source.staging, ignore_errors=True)


def _move_jobs(source: LocalState, target: LocalState) -> None:
    with (
        closing(queue_file.open_database(source.queue_folder)) as old,
        closing(queue_file.open_database(target.queue_folder)) as new,
    ):
        with database.transaction(new):
            Queue(old).copy_to(Queue(new))
            LocalValues(old).copy_to(LocalValues(new), _STORE_VALUES)
        Queue(old).clear()
