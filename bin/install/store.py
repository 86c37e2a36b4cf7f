"""Makes the chosen folder a store, and carries a local store's files into it."""

from contextlib import closing
from pathlib import Path

import msgspec

from lib import locks
from lib.errors import BadInput, StoreAway
from lib.formats import layout, store_settings
from lib.memory import Memory
from lib.store import saving
from lib.store.share import FileRefused, Share
from lib.toml_edit import edited, write_local
from lib.work import running

_MOUNT_FOLDERS = ("/Volumes", "/mnt", "/media", "/net", "/run")


def _reach(memory: Memory, root: Path) -> "closing[Share]":
    return closing(Share(root, memory.config.mount_canary_filename, memory.places.state, patient=True))


def _is_present(share: Share) -> bool:
    try:
        share.check()
    except StoreAway:
        return False
    return True


def _was_a_store(memory: Memory, root: Path) -> bool:
    seen = memory.db.execute("SELECT 1 FROM scans WHERE store = ?", (str(root),)).fetchone()
    return root != memory.places.local_store and bool(seen or memory.notes.get(f"store/{root}"))


def prepare(memory: Memory) -> None:
    """For a store that was configured before this setup. Raises StoreAway rather than vouch for a bare mount point."""
    config = memory.config
    on_a_share = config.smb_share or config.remount_script or any(map(memory.root.is_relative_to, _MOUNT_FOLDERS))
    if not on_a_share and not _was_a_store(memory, memory.root):
        with _reach(memory, memory.root) as share:
            share.create()
    memory.share()
    memory.notes.set(f"store/{memory.root}", True)


def switch(memory: Memory, root: Path) -> str:
    """Says what became of the old store. The config changes last, so an interrupted move is simply repeated."""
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
        memory.notes.set(f"store/{root}", True)
        running.stop_worker(memory.places)
        with locks.hold(memory.places.state, "work"):
            outcome = "" if root.resolve() == memory.root.resolve() else _leave(memory, old, new)
            write_local(memory.places, ["memories_dir"], str(root))
    return outcome


def _leave(memory: Memory, old: Share, new: Share) -> str:
    if not _is_present(old):
        return f"Nothing was copied from {old.root}, which is away." if _was_a_store(memory, old.root) else ""
    if old.root != memory.places.local_store and old.root.stat().st_dev != memory.places.state.stat().st_dev:
        return f"Nothing was copied from {old.root}, which is on another disk and may be shared; it stays as it is."
    _carry_settings(old, new)
    if not (count := _carry_files(memory, old, new)):
        return ""
    return (
        f"Copied {count} file{'' if count == 1 else 's'} from {old.root}. That folder is no longer used, and `forget` "
        "does not reach it; delete it when you are satisfied."
    )


def _carry_settings(old: Share, new: Share) -> None:
    """An existing store's settings win, but what was private stays private."""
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


def _carry_files(memory: Memory, old: Share, new: Share) -> int:
    """Nothing is overwritten. Where both have an episode, publishing keeps the lesser as a revision."""
    count = 0
    for folder in layout.FOLDERS:
        for path, stamp in old.list(folder).items():
            if "/." in path or (data := old.read(path, size=stamp.size)) is None:
                continue
            if (present := new.read(path, size=stamp.size)) is None:
                new.write(path, data)
                count += 1
            elif present != data and layout.area(path) == "episode":
                saving.stage(memory, layout.plain(path), data)
                count += 1
    return count
