"""Does all the work that is ready, most urgent first, and turns each failure into its outcome."""

import errno
import math
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from bin.tasks import TASKS
from lib import database, desktop, health
from lib.catalog import recovery
from lib.errors import BadSettings, Problem, StoreAway
from lib.memory import Memory
from lib.model import PAUSE_SECONDS
from lib.model.call import ModelFailure
from lib.store import scanning
from lib.store.share import FileRefused
from lib.work import model_wait, wake
from lib.work.model_pause import MODEL_PAUSE
from lib.work.queue import Job
from lib.work.tasks import LAST_RUN, Chore, Handler, Later, Task

STORE_RETRY_SECONDS = 60
OUTAGE_SECONDS = 2 * 3600
"""How long a job keeps the worker waiting for a model's server. After that, the next worker tries."""
LEAST_FREE_BYTES = 16 * 2**20


class Drain:
    """One pass over the tasks. With `memory.ignore_timers`, timers are ignored and whatever fails is tried once."""

    def __init__(
        self, memory: Memory, tasks: Sequence[Task] = TASKS, on_step: Callable[[], None] = lambda: None
    ) -> None:
        self.memory, self.tasks, self.on_step = memory, tasks, on_step
        self.troubles: dict[str, None] = {}
        """What went wrong, each sentence once."""
        self._idle: set[Chore] = set()
        self._blocked_until: dict[Chore, float] = {}
        """When each chore that failed or has `every` may run again, in `time.monotonic()`."""
        self._passed_over: set[int] = set()

    def run(self) -> None:
        """Runs the tasks, after whoever else is working. Raises BadSettings, since nothing may be recorded then."""
        memory = self.memory
        health.start_log(memory.places)
        with model_wait.hold_for_jobs(memory):
            if memory.ignore_timers:
                memory.values.delete(MODEL_PAUSE)
            with suppress(StoreAway):
                scanning.scan_rules(memory)
                health.note_store_back(memory)
            health.clear_alert(memory.places, "settings")
            while any(self._step(task) for task in self.tasks):
                self.on_step()

    def _step(self, task: Task) -> bool:
        if isinstance(task, Chore):
            return self._is_ready(task) and self._run_chore(task)
        job = self.memory.queue.next(
            task.kind, math.inf if self.memory.ignore_timers else time.time(), self._passed_over
        )
        if job:
            self._run_job(task, job)
            self._idle.clear()
        return job is not None

    def _is_ready(self, chore: Chore) -> bool:
        if time.monotonic() < self._blocked_until.get(chore, 0):
            return False
        if chore.every is None:
            return chore not in self._idle
        since = time.time() - self.memory.values.get(LAST_RUN.of(chore.name))
        return self.memory.ignore_timers or not 0 <= since < chore.every

    def _run_chore(self, chore: Chore) -> bool:
        if chore.every is not None:
            self._blocked_until[chore] = math.inf
            self.memory.values.set(LAST_RUN.of(chore.name), time.time())
        try:
            more = chore.run(self.memory)
        except Exception as error:
            self._idle.add(chore)
            if not isinstance(error, FileRefused):  # one file's trouble must not hold back those that come later
                may_pass = isinstance(error, StoreAway) and chore.every is None and not self.memory.ignore_timers
                self._blocked_until[chore] = time.monotonic() + STORE_RETRY_SECONDS if may_pass else math.inf
            self._note(chore.name, error)
        else:
            if more:
                self._idle.clear()
            else:
                self._idle.add(chore)
        return True

    def _run_job(self, handler: Handler, job: Job) -> None:
        queue = self.memory.queue
        try:
            if job.tries >= handler.max_tries:
                raise Problem(job.error or "The worker was stopped during each try.")
            if handler.calls_model:
                self._check_before_paying()
                queue.count_try(job)
            handler.run(self.memory, job)
        except model_wait.Interrupted:
            queue.postpone(job, 0)
            return
        except Later as later:
            queue.postpone(job, later.seconds)
        except (BadSettings, ImportError):
            queue.postpone(job, 0, parked=True)
            raise
        except Exception as error:
            if isinstance(error, ModelFailure) and error.cause == "resized":  # the job is done again at once, in less
                health.note_error(self.memory, error)
                queue.postpone(job, 0)
                return
            self._settle(handler, job, error)
        else:
            queue.finish(job)
            return
        self._passed_over.add(job.serial)

    def _check_before_paying(self) -> None:
        memory = self.memory
        if scanning.has_lost_the_store(memory):  # its stored answers and its tombstones are unknown
            raise StoreAway(f"No model is called until the store at {memory.root} has been read again; mount it.")
        for folder in (memory.places.state, memory.staging):
            if folder.exists() and shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
                raise StoreAway(f"No model is called while the disk of {folder} is too full for its answer; free some.")

    def _settle(self, handler: Handler, job: Job, error: Exception) -> None:
        queue = self.memory.queue
        is_disk_full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) and not handler.calls_model
        if isinstance(error, StoreAway) or is_disk_full or database.is_damage(error):
            queue.postpone(job, STORE_RETRY_SECONDS, parked=True)
        elif isinstance(error, ModelFailure) and error.blocks_all:
            stays_awake = error.cause == "offline" and time.time() - job.queued < OUTAGE_SECONDS
            queue.postpone(job, error.retry_after or PAUSE_SECONDS, parked=not stays_awake)
        elif queue.fail(job, health.sentence(error), handler.max_tries):
            text = f"A {job.kind} job failed for good; see `episodic status`."
            desktop.notify(self.memory.config, text, failure=True)
        self._note(job.kind, error)

    def _note(self, what: str, error: Exception) -> None:
        if isinstance(error, BadSettings) or database.is_damage(error):
            raise error
        if not isinstance(error, Problem):
            health.log.exception("%s failed", what)
        text = health.sentence(error if isinstance(error, Problem) else f"{what} failed: {error!r}")
        if text not in self.troubles:
            self.troubles[text] = None
            health.note_error(self.memory, text, passing=type(error) is StoreAway)


def drain(memory: Memory, tasks: Sequence[Task] = TASKS, on_step: Callable[[], None] = lambda: None) -> list[str]:
    """Does all the work that is ready, and returns what went wrong. A damaged database is repaired on the way."""

    def attempt() -> list[str]:
        work = Drain(memory, tasks, on_step)
        work.run()
        return list(work.troubles)

    wake.acknowledge(memory.places)
    return recovery.retrying(attempt, memory)
