"""Lets `forget` erase while the worker waits for a model, though the worker keeps its lock.

The worker holds the lock `model-wait` during a call, and then waits for the lock `erasing`. If anything was erased
meanwhile, what the job had read is out of date, so it starts again. The reply is used only if the job then asks the
very same question, which shows that the question held nothing that is forgotten.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

from lib import locks
from lib.local_values import Key
from lib.memory import Memory

_ERASED_AT = Key("erased-during-call", float, 0.0)
_replies: ContextVar[dict[str, str]] = ContextVar("replies")
"""The replies of interrupted jobs, by question. Set only for the worker, and never written to disk."""


class Interrupted(Exception):
    """Something was erased during the job's model call. The job must start again, and write nothing first."""


@contextmanager
def hold_for_jobs(memory: Memory) -> Iterator[None]:
    """Takes the worker's lock, and allows erasing during each model call that is made under it."""
    with locks.hold(memory.places.state, "work"):
        with locks.hold(memory.places.state, "erasing"):  # a worker may have been killed during a call
            token = _replies.set({})
        try:
            yield
        finally:
            _replies.reset(token)


def reply_to(memory: Memory, question: str, complete: Callable[[], str]) -> str:
    """Returns the reply that `complete` gets from the model. In the worker, it may raise Interrupted."""
    if (replies := _replies.get(None)) is None:
        return complete()
    if question in replies:
        return replies.pop(question)
    erased_at = memory.values.get(_ERASED_AT)
    try:
        with locks.hold(memory.places.state, "model-wait"):
            replies[question] = complete()
    except Exception:
        _resume(memory, erased_at)  # a job writes after a failed call too
        raise
    _resume(memory, erased_at)
    return replies.pop(question)


def _resume(memory: Memory, erased_at: float) -> None:
    with locks.hold(memory.places.state, "erasing"):
        if memory.values.get(_ERASED_AT) != erased_at:
            raise Interrupted


@contextmanager
def keep_worker_out(memory: Memory, patience: float = 0) -> Iterator[None]:
    """Keeps all other work out. Raises locks.Busy if the worker's lock is held, unless it waits for a model."""
    state = memory.places.state
    with ExitStack() as held:
        try:
            held.enter_context(locks.hold(state, "work", patience))
        except locks.Busy:
            held.enter_context(locks.hold(state, "erasing", patience))
            if not _is_waiting(memory):
                raise
            memory.values.set(_ERASED_AT, time.time())
        yield


def _is_waiting(memory: Memory) -> bool:
    with suppress(locks.Busy), locks.hold(memory.places.state, "model-wait", timeout=0):
        return False
    return True
