"""Decides which store is the main one, and moves this machine's state when config.toml names another."""

from pathlib import Path

from lib import config, database, locks
from lib.catalog import tables
from lib.files import write_atomic
from lib.formats import store_settings
from lib.places import Places
from lib.store.local_state import LOCK, LocalState, Main, key_of, read_main, write_main

_UNSETTLED = "?"
"""Equal to no key, so that the next look at config.toml settles which store is the main one."""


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
