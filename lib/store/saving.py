"""Saves episodes, snapshots, facts and edits: first durably in staging and the catalog, then in the store."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from lib import database, locks
from lib.catalog import mirror
from lib.errors import Problem
from lib.formats import edits, facts, front_matter, layout
from lib.memory import Memory
from lib.privacy import gate
from lib.store import clock_skew, publishing, staging
from lib.work import wake

T = TypeVar("T")
PUBLISH_WAIT_SECONDS = 1.0
_batch: ContextVar[dict[str, bytes] | None] = ContextVar("batch", default=None)


@contextmanager
def batch(memory: Memory) -> Iterator[dict[str, bytes]]:
    """Stages many files with few waits for the disk. Yields the files, which fill as they are staged.

    They become durable when the block ends. Only then are the catalog and the local values committed. Other saves wait
    meanwhile, so do nothing slow inside, and stage no path twice.
    """
    files: dict[str, bytes] = {}
    queue_db, catalog = memory.values.db, memory.db
    with locks.hold(memory.places.state, "staging"), database.transaction(queue_db), database.transaction(catalog):
        token = _batch.set(files)
        try:
            yield files
        finally:
            _batch.reset(token)
        staging.put_all(memory.staging, files)


def stage(memory: Memory, path: str, data: bytes) -> None:
    """Writes a file durably into staging and the catalog. Staging an episode's path again makes a revision."""
    if (files := _batch.get()) is not None:
        files[path] = data
        mirror.absorb(memory.db, path, data, memory.zone, staged=True)
        return
    with locks.hold(memory.places.state, "staging"):
        staging.put(memory.staging, path, data)
        try:
            mirror.absorb(memory.db, path, data, memory.zone, staged=True)
        except sqlite3.DatabaseError:  # the file is what counts, and the next scan finds it
            if layout.area(path) == "fact":  # but an answer that the catalog lacks would be paid for again
                raise


def save_episode(memory: Memory, path: str, meta: Mapping[str, object], body: str) -> None:
    """Stages an episode. `meta` must hold `kind` and `id`. To revise an episode, give its path and id again."""
    try:
        stamp = gate.stamp(memory, meta)
    except sqlite3.DatabaseError:  # a session can be read again, but what a person has just typed cannot
        if meta.get("kind") == "session":
            raise
        stamp = {}
    stage(memory, path, front_matter.dump({**meta, "host": memory.host, **stamp}, body))


def save_fact(memory: Memory, subject: str, fingerprint: str, inputs: Mapping[str, str], answer: T) -> facts.Fact[T]:
    fact = facts.Fact(
        type=facts.type_name(type(answer)),
        subject=subject,
        fingerprint=fingerprint,
        inputs=dict(inputs),
        host=memory.host,
        at=round(time.time(), 3),
        version=1,
        answer=answer,
    )
    stage(memory, fact.path, facts.encode(fact))
    return fact


def save_edit(memory: Memory, payload: T, edit_id: str = "") -> edits.Edit[T]:
    """Stages a user edit. Give an `edit_id` made from the content where two machines may save the same edit."""
    edit = edits.new(memory.db, payload, edit_id)
    stage(memory, edit.path, facts.encode(edit))
    return edit


def hand_over(memory: Memory, path: str) -> Path:
    """Ends a user's save: publishes if the store answers promptly, wakes the worker, and says where the file is."""
    # The file is saved, so no failure may be reported: the user would save it a second time.
    give_up_at = time.monotonic() + PUBLISH_WAIT_SECONDS
    with suppress(Problem, OSError, sqlite3.DatabaseError):
        if layout.area(path) == "episode":
            clock_skew.before_publishing(memory, give_up_at)
        publishing.publish(memory, path, give_up_at=give_up_at)
    with suppress(OSError):
        wake.wake(memory.places)
    return memory.file_of(path)
