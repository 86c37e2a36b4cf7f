"""What `uninstall` takes away. The store, staging, config.toml, the machine's id and the pause record all stay."""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bin.install import clients, schedule, scripts
from lib import launcher
from lib.errors import Problem
from lib.memory import Memory
from lib.work import running
from serve.clients import disconnect_all
from session.capture.keys import INSTALLED

_DISPOSABLE_STATE = ("catalog.db*", "stores/*/catalog-*.db*", "alert-*", "briefs", "inbox", "logs", "wake")


class Removal(NamedTuple):
    what: str
    do: Callable[[], list[str] | None]
    """May return its own account of what it did."""


def _from_client(client: clients.PluginClient) -> Iterator[Removal]:
    try:
        plugins, marketplace = client.plugins(), client.marketplace()
    except Problem as problem:
        yield Removal(f"the plugin in {client.title}, if it is there", partial(_fail, problem))
        return
    for plugin in plugins:
        if not plugin.is_version3:
            yield Removal(f"the plugin {plugin.id} in {client.title}", partial(client.remove, plugin))
    if marketplace is not None and not any(old.is_version3 and old.id == clients.PLUGIN for old in plugins):
        yield Removal(f"the marketplace {clients.MARKETPLACE} in {client.title}", client.remove_marketplace)


def entries(memory: Memory) -> Iterator[Removal]:
    """Yields whatever starts episodic. These are removed first, and the files only once all of them are gone."""
    for client in clients.present(memory.config):
        yield from _from_client(client)
    yield Removal("any MCP entry that `episodic connect` made", partial(disconnect_all, memory))
    if timers := schedule.installed():
        yield Removal(f"the timer {timers[0]}", schedule.remove)
    for runtime in {scripts.runtime_root(memory.places), *map(Path, memory.values.under(scripts.RUNTIMES))}:
        for file in scripts.ours(runtime):
            yield Removal(f"{file} (its backup, if any, comes back)", partial(scripts.restore, file))
    if pid := running.worker_pid(memory.places):
        yield Removal(f"the running worker (process {pid})", partial(running.stop_worker, memory.places))


def files(memory: Memory) -> Iterator[Removal]:
    """Yields our files. The environment is last, since we are running in it."""
    home = memory.places
    found = [scripts.link_path()] if scripts.is_linked(home) else []
    found += [file for pattern in _DISPOSABLE_STATE for file in sorted(home.state.glob(pattern))]
    found += [folder for folder in (launcher.tree(home), home.cache) if folder.exists()]
    kept = (memory.root, memory.staging, home.config)
    for file in found:
        if not any(path.is_relative_to(file) for path in kept):
            yield Removal(str(file), partial(_delete, file))


def forget_installation(memory: Memory) -> None:
    """Stops the worker and clears the time of installation. Call it after removing the entries, before the files."""
    running.stop_worker(memory.places)  # a hook may have started one meanwhile
    memory.values.delete(INSTALLED)  # or a later install would sweep up, and pay for, every session in between
    memory.close()
    sys.dont_write_bytecode = True  # it would bring the environment's folder back


def _fail(problem: Problem) -> None:
    raise problem


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
