"""The background worker: one for each user, gone as soon as no job waits for a timer."""

import importlib
import os
import pkgutil
import signal
import time
from contextlib import ExitStack, suppress
from functools import cache
from typing import TYPE_CHECKING

from lib import locks
from lib.errors import BadSettings
from lib.places import ROOT, Places, places
from lib.work import wake

if TYPE_CHECKING:
    from lib.memory import Memory

POLL_SECONDS = 0.25
UNREAD_SECONDS = 10
LONGEST_WAIT_SECONDS = 2 * 3600


def run_in_background() -> None:
    os.closerange(3, 1024)  # a client waits for any pipe that it leaked to the hook
    with suppress(PermissionError):  # already the leader of its own session
        os.setsid()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that a model's process is ended too
    home = places()
    os.chdir("/")  # a hook starts in the user's repository, which may be deleted or unmounted
    # A hook that saw our lease started no worker, so look once more after giving the lease up.
    while run_with_lock(home) and wake.is_wanted(home):
        pass


def run_with_lock(home: Places) -> bool:
    """Works under the worker's lock. Returns False if another has it, or nothing can be done until the user acts."""
    try:
        with locks.hold(home.state, "worker", timeout=0):
            try:
                wake.end_lease(home)
                wake.renew_lease(home)
                return _work(home)
            finally:
                wake.end_lease(home)
    except (locks.Busy, KeyboardInterrupt):
        return False


def _work(home: Places) -> bool:
    from bin.tasks import TASKS
    from lib import health
    from lib.work.tasks import Handler

    health.start_log(home)
    kinds = [task.kind for task in TASKS if isinstance(task, Handler)]
    unread: dict[str, float] = {}
    try:
        while True:
            now = time.monotonic()
            unread = {event.name: unread.get(event.name, now) for event in home.inbox.glob("[!.]*")}
            if unread:
                _load_capture_code()
            with ExitStack() as opened:
                memories = _drain_stores(home, opened, kinds)
                if any(now - since > UNREAD_SECONDS and (home.inbox / name).exists() for name, since in unread.items()):
                    return False  # an event that cannot be taken in must not keep us spinning
                while not wake.is_wanted(home):
                    due = min(filter(None, (memory.queue.next_due(kinds) for memory in memories)), default=None)
                    if due is None or due > time.time() + LONGEST_WAIT_SECONDS:
                        return True
                    if due <= time.time():
                        break
                    _load_capture_code()
                    time.sleep(POLL_SECONDS)
                    wake.renew_lease(home)
            time.sleep(POLL_SECONDS)
    except BadSettings as error:
        health.raise_alert(home, "settings", f"Recording is on hold. {error}")
    except Exception:
        health.log.exception("The worker stopped")
    return False


def _drain_stores(home: Places, opened: ExitStack, kinds: list[str]) -> list["Memory"]:
    """Works on the store that we were started for, the main one, and any that a hook or a command has named."""
    from bin import drain
    from lib.memory import Memory
    from lib.store import local_state

    drained: dict[str, Memory] = {}

    def work_on(store: str | None) -> Memory:
        memory = opened.enter_context(Memory(home, agent=False, store=store))
        if memory.local.key not in drained:
            drained[memory.local.key] = memory
            drain.drain(memory, on_step=lambda: wake.renew_lease(home))
        return memory

    requests = wake.asked_for(home)
    work_on(None)
    work_on(local_state.main_root(home))
    for file, store in requests.items():
        if work_on(store).queue.next_due(kinds) is None:
            file.unlink(missing_ok=True)
    if wake.asked_for(home).keys() - requests.keys():  # the wake-up that came with it may have been taken
        (home.state / "wake").touch()
    return list(drained.values())


@cache
def _load_capture_code() -> None:
    """Imports the modules that recording loads lazily, since an update may delete this tree while a job waits."""
    for package in ("lib", "session"):
        for module in pkgutil.walk_packages([str(ROOT / package)], f"{package}."):
            if not any(part in module.name for part in ("-", "commands", "drilldown")):  # scripts and ways in
                importlib.import_module(module.name)
