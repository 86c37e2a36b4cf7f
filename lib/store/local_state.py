"""What this machine keeps for each store, so that two stores never mix.

Each store's path has a folder below `state/stores`, with its catalog, its id and a copy of its store.toml. The main
store, which config.toml names, uses the usual staging folder and queue. Any other has both in its own folder.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from lib import database
from lib.catalog import edit_files, tables
from lib.files import write_atomic
from lib.formats import store_settings
from lib.places import Places
from lib.text import fingerprint

LOCK = "stores"
"""Held while state moves from one folder to another."""


class Main(msgspec.Struct):
    """The content of `stores/main.json`."""

    key: str
    root: str
    configured: str
    """The key of the store that config.toml named at the time, if any. When that changes, so does the main store."""


class LocalState(NamedTuple):
    places: Places
    key: str
    main_staging: Path
    is_main: bool = False

    @property
    def folder(self) -> Path:
        return self.places.state / "stores" / self.key

    @property
    def catalog(self) -> Path:
        return self.folder / tables.NAME

    @property
    def settings(self) -> Path:
        """The copy of store.toml. It exists once the store has been reached."""
        return self.folder / store_settings.NAME

    @property
    def id_file(self) -> Path:
        return self.folder / "id"

    @property
    def store_id(self) -> str:
        return self.id_file.read_text("ascii", "replace") if self.id_file.exists() else ""

    @property
    def staging(self) -> Path:
        return self.main_staging if self.is_main else self.folder / "raw-staging"

    @property
    def queue_folder(self) -> Path:
        return self.places.state if self.is_main else self.folder

    def aside(self) -> "LocalState":
        """The same store, with the staging folder and the queue that it has while it is not the main one."""
        return self._replace(is_main=False)

    def others(self) -> Iterator["LocalState"]:
        for folder in sorted(self.places.state.glob("stores/*/")):
            if folder.is_dir() and folder.name != self.key:
                yield LocalState(self.places, folder.name, self.main_staging)

    def open_catalog(self) -> sqlite3.Connection:
        return tables.open_catalog(self.folder, self.places.state)


def key_of(places: Places, root: Path) -> str:
    """Names a store's folder from its path alone, since looking at a mount point can hang. EPISODIC_HOME may move."""
    return "local" if root == places.local_store else fingerprint(str(root))


def read_main(places: Places) -> Main | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((places.state / "stores/main.json").read_bytes(), type=Main)
    return None


def main_root(places: Places) -> str:
    """Returns the main store's path, or an empty string if there is no main store yet."""
    main = read_main(places)
    return "" if not main else str(places.local_store) if main.key == "local" else main.root


def write_main(places: Places, main: Main) -> None:
    write_atomic(places.state / "stores/main.json", msgspec.json.encode(main))


def drop_outdated_catalogs(state: LocalState, db: sqlite3.Connection) -> None:
    """Deletes the other catalogs of this store that lack one of its tombstones, and so hold what was forgotten.

    Those are an earlier release's, and those of the same store under another path. A newer release's is left to it.
    """
    known = set(edit_files.paths(db, ["tombstone"]))
    twins = [other.catalog for other in state.others() if other.store_id == state.store_id != ""]
    of_4_0 = tables.inherited(state.folder, state.places.state) or tables.unclaimed(state.places.state)
    for file in [*tables.earlier(state.folder), *of_4_0, *twins]:
        if file.exists():
            theirs: set[str] = set()
            with suppress(sqlite3.DatabaseError), closing(database.connect(file)) as other:
                theirs = set(edit_files.paths(other, ["tombstone"]))
            if not known <= theirs:
                database.delete(file)
