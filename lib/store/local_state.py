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

from lib import config, database, locks
from lib.catalog import tables
from lib.files import write_atomic
from lib.formats import store_settings
from lib.places import Places
from lib.text import fingerprint

LOCK = "stores"
"""Held while state moves from one folder to another."""
_UNSETTLED = "?"
"""Equal to no key, so that the next look at config.toml settles which store is the main one."""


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
    """From the path's spelling alone, since looking at a mount point can hang. EPISODIC_HOME may move."""
    return "local" if root == places.local_store else fingerprint(str(root))


def read_main(places: Places) -> Main | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((places.state / "stores/main.json").read_bytes(), type=Main)
    return None


def main_root(places: Places) -> str:
    """Empty if there is no main store yet."""
    main = read_main(places)
    return "" if not main else str(places.local_store) if main.key == "local" else main.root


def write_main(places: Places, main: Main) -> None:
    write_atomic(places.state / "stores/main.json", msgspec.json.encode(main))


def find(places: Places, root: Path, main_staging: Path) -> LocalState:
    """The state of the store at `root`. If config.toml has come to name another store, that becomes the main one."""
    state, main = LocalState(places, key_of(places, root), main_staging), read_main(places)
    if database.reads_copies.get():  # nothing can be moved
        return state._replace(is_main=not main or state.key == main.key)
    if not main or main.configured != _configured(places)[0]:
        with locks.hold(places.state, LOCK):
            main = _follow_config(state, read_main(places) or _first_main(state, root))
    return state._replace(is_main=state.key == main.key)


def _configured(places: Places) -> tuple[str, Path | None]:
    """The key and the path of the store in config.toml, whatever the environment says."""
    if named := config.read_file(places.config).get("memories_dir"):
        return key_of(places, root := config.expand(named)), root
    return "", None


def _follow_config(state: LocalState, main: Main) -> Main:
    configured, root = _configured(state.places)
    if configured == main.configured:
        return main
    is_self_contained = state.places.state.parent == state.places.data
    root = root or (state.places.local_store if is_self_contained else Path(main.root))
    if (key := key_of(state.places, root)) != main.key:
        from lib.store import switching

        old, new = (state._replace(key=name, is_main=True) for name in (main.key, key))
        if old.key and not (old.store_id and old.store_id == new.store_id):
            switching.set_aside(old)
        # If this is interrupted, the next run must not set the new store's files aside.
        write_main(state.places, Main("", main.root, _UNSETTLED))
        switching.take_over(new, new.aside())
    write_main(state.places, main := Main(key, str(root), configured))
    return main


def _first_main(state: LocalState, root: Path) -> Main:
    """Decides whose state an earlier release left, which kept just one staging folder, queue and store.toml."""
    places, scanned = state.places, list(map(Path, tables.scanned_by_4_0(state.places.state)))
    configured, owner = _configured(places)
    owner = owner or root
    if scanned and owner not in scanned:
        owner = scanned[-1]
        configured = configured if owner == root else _UNSETTLED  # unless MEMORIES_DIR names it, the store has changed
    state, settings = state._replace(key=key_of(places, owner)), places.state / store_settings.NAME
    if settings.exists() and not state.settings.exists():
        write_atomic(state.settings, settings.read_bytes())
    if not scanned or scanned[-1] == owner:  # or else it was last filled from another store
        tables.take_over_from_4_0(state.folder)
        state.open_catalog().close()
    write_main(places, main := Main(state.key, str(owner), configured))
    return main


def drop_outdated_catalogs(state: LocalState, db: sqlite3.Connection) -> None:
    """Deletes the other catalogs of this store that lack one of its tombstones, and so hold what was forgotten.

    Those are an earlier release's, and those of the same store under another path. A newer release's is left to it.
    """
    query = "SELECT path FROM edits WHERE type = 'tombstone'"
    known = {path for (path,) in db.execute(query)}
    twins = [other.catalog for other in state.others() if other.store_id == state.store_id != ""]
    of_4_0 = tables.inherited(state.folder, state.places.state) or tables.unclaimed(state.places.state)
    for file in [*tables.earlier(state.folder), *of_4_0, *twins]:
        if file.exists():
            theirs: set[str] = set()
            with suppress(sqlite3.DatabaseError), closing(database.connect(file)) as other:
                theirs = {path for (path,) in other.execute(query)}
            if not known <= theirs:
                database.delete(file)
