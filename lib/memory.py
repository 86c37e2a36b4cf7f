"""Everything that a command or a job needs, opened when first used. One instance serves one thread."""

import sqlite3
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from zoneinfo import ZoneInfo

from lib import config, machine
from lib.catalog.episodes import Episodes
from lib.errors import BadInput, StoreAway
from lib.formats import layout, store_settings
from lib.formats.episode import Episode
from lib.formats.store_settings import StoreSettings
from lib.local_values import LocalValues
from lib.places import Places, places
from lib.store import local_state, main_store, staging
from lib.work.queue import Queue
from lib.work.queue_file import open_database

if TYPE_CHECKING:
    from lib.store.share import Share

USUAL_NAS = Path("/Volumes/memory")


class Memory:
    def __init__(
        self,
        at: Places | None = None,
        *,
        agent: bool | None = None,
        ignore_timers: bool = False,
        store: str | None = None,
    ) -> None:
        """`agent` says whether results go to an agent; by default the environment tells. `ignore_timers` marks a flush.

        `store` takes the place of the variable MEMORIES_DIR; if it is empty, config.toml names the store.
        """
        self.places = at or places()
        self.config = config.load(self.places.config, store)
        self.agent = machine.run_by_agent() if agent is None else agent
        self.ignore_timers = ignore_timers
        self.away: StoreAway | None = None
        """Set by a command that has waited for the store once, and must not wait again at each later step."""
        self._share: Share | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._share:
            self._share.close()
        self._share = None
        for name in ("db", "_queue_db"):
            if name in self.__dict__:
                self.__dict__.pop(name).close()

    @cached_property
    def local(self) -> local_state.LocalState:
        """Where this machine keeps what belongs to this store."""
        chosen = self.config.fallback_dir
        main_staging = config.expand(chosen) if chosen else self.places.data / "raw-staging"
        return main_store.find(self.places, self.root, main_staging)

    @cached_property
    def db(self) -> sqlite3.Connection:
        """The catalog."""
        return self.local.open_catalog()

    @cached_property
    def _queue_db(self) -> sqlite3.Connection:
        return open_database(self.local.queue_folder)

    @property
    def queue(self) -> Queue:
        return Queue(self._queue_db)

    @property
    def values(self) -> LocalValues:
        return LocalValues(self._queue_db)

    @property
    def episodes(self) -> Episodes:
        """All of them, for our own bookkeeping."""
        return Episodes(self.db)

    @property
    def visible(self) -> Episodes:
        """What may be shown to whoever is asking: an agent sees no private kind."""
        return self.public if self.agent else self.episodes

    @property
    def public(self) -> Episodes:
        """What may reach a model, an agent or another kind's page."""
        return Episodes(self.db, self.settings.private_kinds)

    @cached_property
    def host(self) -> str:
        return machine.host(self.places.state, self.config.hostname_hash_length)

    @property
    def staging(self) -> Path:
        return self.local.staging

    @cached_property
    def root(self) -> Path:
        """The store's folder, for showing and comparing. Reach it only through `share()`."""
        return config.expand(self.config.memories_dir) if self.config.memories_dir else self._choose_store()

    @cached_property
    def settings(self) -> StoreSettings:
        """store.toml as last seen."""
        return store_settings.load(self.local.settings)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.timezone)

    def share(self, give_up_at: float | None = None) -> "Share":
        """Opens the store itself, or raises StoreAway. Most commands read the catalog instead."""
        if self.away:
            raise StoreAway(str(self.away))
        share = self._share or self._reach(self.root)
        share.give_up_at = give_up_at
        if not self._share:
            try:
                if self.root == self.places.local_store:
                    share.create()
                share.check()
                self.reload_settings(share)
            except BaseException:
                share.close()
                raise
            self._share = share
        return share

    def reload_settings(self, share: "Share") -> None:
        """Checks that the store is the expected one, and reads its store.toml again."""
        from lib.catalog import mirror
        from lib.store import settings_copy, staging_scan, switching

        data = share.read(store_settings.NAME)
        store_settings.parse(data or b"")  # a file that cannot be trusted never replaces the copy
        try:
            has_staging_changed = switching.identify(self.local, share)
        except switching.OtherStore:
            self._share = None
            share.close()
            raise
        self.settings = settings_copy.refresh(self.local.settings, share, data)
        mirror.rename_projects(self.db, self.settings.projects)
        if has_staging_changed:
            staging_scan.scan(self.local, self.db, self.zone)

    def change_setting(self, key: Sequence[str], value: object) -> None:
        """Edits store.toml. Raises StoreAway: what all machines must agree on cannot wait in staging."""
        from lib.store import settings_copy
        from lib.toml_edit import edited

        share = self.share()
        data = share.read(store_settings.NAME) or b""
        if (new := edited(data, store_settings.NAME, key, value)) != data:
            store_settings.parse(new)
            share.write(store_settings.NAME, new)
            settings_copy.save(self.local.settings, new, share)
        self.reload_settings(share)

    def _reach(self, root: Path) -> "Share":
        from lib.store.share import Share

        return Share(root, self.config.mount_canary_filename, self.places.state, full_timeout=self.ignore_timers)

    def _choose_store(self) -> Path:
        """Picks a default store and saves the choice, so that a NAS that is away later does not split the memory."""
        chosen = self.places.local_store
        if self.places.state.parent == self.places.data:  # EPISODIC_HOME: the folder is the choice, and may move
            return chosen
        main = local_state.read_main(self.places)
        if main and not main.configured:  # MEMORIES_DIR named it, and a desktop app lacks the variable
            return Path(main.root)
        share = self._reach(USUAL_NAS)
        try:
            share.check()
            chosen = USUAL_NAS
        except StoreAway:
            if (self.places.config.parent / "codex-hook-runtime/bin/mount_memory_share.py").exists():
                chosen = USUAL_NAS  # version 3's default, away for now
        finally:
            share.close()
        if "memories_dir" not in config.read_file(self.places.config):  # or a setup has chosen meanwhile
            from lib.toml_edit import write_local

            write_local(self.places, ["memories_dir"], str(chosen))
        return chosen

    def file_of(self, path: str) -> Path:
        """Where a store path can be opened now: in staging until it is published."""
        staged = staging.file_for(self.staging, path)
        return staged if staged.exists() else self.root / path

    def store_path(self, name: str) -> str:
        """The store path meant by one that we once printed: relative, absolute on any machine, or staged."""
        file = Path(name).expanduser().absolute()
        if staged := staging.path_for(self.staging, file):
            return staged
        if file.is_relative_to(self.root):
            return file.relative_to(self.root).as_posix()
        starts = [at for folder in layout.FOLDERS if (at := f"/{name}".rfind(f"/{folder}/")) >= 0]
        return name[max(starts) :] if starts else name

    def resolve(self, reference: str) -> Episode:
        """The visible episode meant by an id, a session id, a unique prefix of either, or a path."""
        found = self.visible.at(self.store_path(reference))
        matches = [found] if found else self.visible.starting_with(reference) if reference.strip() else []
        if len(matches) > 1:
            raise BadInput(
                f"{reference!r} fits several episodes ({', '.join(m.id for m in matches)}); give more of it."
            )
        if not matches:
            raise BadInput(f"No episode is known as {reference!r}; `episodic recent` and `episodic search` show ids.")
        return matches[0]
