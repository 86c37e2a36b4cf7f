"""Makes the chosen folder a store, and carries a local store's files into it."""

from contextlib import closing
from pathlib import Path

import msgspec

from bin.install import joining
from forget import purge
from lib import locks
from lib.errors import BadInput, StoreAway
from lib.formats import store_settings
from lib.local_values import Key
from lib.memory import Memory
from lib.store import local_state, scanning, staging, switching
from lib.store.share import FileRefused, Share
from lib.toml_edit import edited, write_local
from lib.work import running
from wiki.pages import engine

_SET_UP = Key[bool]("store/", bool, False)
"""Each folder that setup has made a store, or has found to be one."""
_MOUNT_FOLDERS = ("/Volumes", "/mnt", "/media", "/net", "/run")


def _reach(memory: Memory, root: Path) -> "closing[Share]":
    return closing(Share(root, memory.config.mount_canary_filename, memory.places.state, full_timeout=True))


def _is_present(share: Share) -> bool:
    try:
        share.check()
    except StoreAway:
        return False
    return True


def _was_a_store(memory: Memory, root: Path) -> bool:
    state = memory.local._replace(key=local_state.key_of(memory.places, root))
    seen = (
        state.settings.exists()
        or memory.values.get(_SET_UP.of(str(root)))
        or memory.values.get(scanning.SCANNED.of(str(root)))
    )
    return root != memory.places.local_store and bool(seen)


def prepare(memory: Memory) -> None:
    """Creates or checks the store that is already configured. Raises StoreAway for what may be an empty mount point."""
    config = memory.config
    on_a_share = config.smb_share or config.remount_script or any(map(memory.root.is_relative_to, _MOUNT_FOLDERS))
    if not on_a_share and not _was_a_store(memory, memory.root):
        with _reach(memory, memory.root) as share:
            share.create()
    memory.share()
    memory.values.set(_SET_UP.of(str(memory.root)), True)


def switch(memory: Memory, root: Path) -> str:
    """Makes `root` the store, and returns a sentence on what became of the old one.

    The config changes last, so an interrupted move is simply repeated.
    """
    with _reach(memory, root) as new, _reach(memory, memory.root) as old:
        if _is_present(new):
            store_settings.parse(new.read(store_settings.NAME) or b"")  # nothing goes into a newer format
        elif _was_a_store(memory, root):
            raise BadInput(
                f"{root} was a store and has no {memory.config.mount_canary_filename} now; mount it or, to start "
                "afresh there, make that empty file yourself."
            )
        try:
            new.create()
        except FileRefused:
            raise BadInput(f"{root} is not a folder that you may write to; name another, or mount it.") from None
        memory.values.set(_SET_UP.of(str(root)), True)
        running.stop_worker(memory.places)
        with locks.hold(memory.places.state, "work"):
            is_replaced = _make_room(memory, new)
            is_same = not is_replaced and root.resolve() == memory.root.resolve()
            is_carried = not (is_same or is_replaced) and _is_present(old) and _is_on_this_disk(memory)
            count = _carry(memory, old, new) if is_carried else 0
            memory.close()
            write_local(memory.places, ["memories_dir"], str(root))
            with Memory(memory.places, agent=False, ignore_timers=True) as joined:
                state = joined.local
                if is_carried:
                    with locks.hold(memory.places.state, local_state.LOCK):
                        switching.take_over(state, memory.local.aside())
                        switching.delete(memory.local)
                joined.share()
                waiting = [other for other in state.others() if staging.waiting(other.staging)]
        said = [] if is_same or is_replaced else [_outcome(memory, old, count, is_carried=is_carried)]
    said += [f"Files for another store wait in {other.staging} until you use that again." for other in waiting]
    return " ".join(filter(None, said))


def _make_room(memory: Memory, new: Share) -> bool:
    """Moves aside the local state of another store that was known at this path.

    True if that store was the one in use.
    """
    state = memory.local._replace(key=local_state.key_of(memory.places, new.root))
    if not state.store_id or state.store_id in (switching.ids_of(new) or [state.store_id]):
        return False
    memory.close()
    with locks.hold(memory.places.state, local_state.LOCK):
        if is_in_use := state.key == memory.local.key:
            switching.set_aside(state)
        state.folder.rename(state.folder.with_name(f"{state.key}-{state.store_id}"))
    return is_in_use


def _is_on_this_disk(memory: Memory) -> bool:
    return memory.root == memory.places.local_store or memory.root.stat().st_dev == memory.places.state.stat().st_dev


def _outcome(memory: Memory, old: Share, count: int, *, is_carried: bool) -> str:
    if count:
        return (
            f"Copied {count} file{'' if count == 1 else 's'} from {old.root}. That folder is no longer used, and "
            "`forget` does not reach it; delete it when you are satisfied."
        )
    if is_carried or not memory.local.folder.exists():  # it was empty, was never reached, or is the same store
        return ""
    if _is_present(old):
        return f"Nothing was copied from {old.root}, which is on another disk and may be shared; it stays as it is."
    return f"Nothing was copied from {old.root}, which is away."


def _carry(memory: Memory, old: Share, new: Share) -> int:
    """Copies the store, and returns how many files.

    Forgetting is finished first, since its tombstones are not copied.
    """
    scanning.scan(memory)
    purge.run(memory, just_scanned=True)
    engine.settle(memory)  # takes in what was typed on pages that the new store has too
    _carry_settings(old, new)
    with Memory(memory.places, agent=False, ignore_timers=True, store=str(new.root)) as target:
        scanning.scan(target)
        return joining.carry(memory, target)


def _carry_settings(old: Share, new: Share) -> None:
    """Merges store.toml into the new store. Its own settings win, but what was private stays private."""
    ours, theirs = old.read(store_settings.NAME), new.read(store_settings.NAME)
    if ours is None:
        return
    data = theirs or ours
    before, after = store_settings.parse(ours), store_settings.parse(data)
    merged = {
        "private_kinds": list(dict.fromkeys(after.private_kinds + before.private_kinds)),
        "projects": before.projects | after.projects,
    }
    for key, value in merged.items():
        if value != msgspec.json.decode(msgspec.json.encode(getattr(after, key))):
            data = edited(data, store_settings.NAME, [key], value)
    if data != theirs:
        new.write(store_settings.NAME, data)
