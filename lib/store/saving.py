"""Every write: durable in staging and known to the catalog first, published afterwards."""

import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from lib import locks
from lib.catalog import mirror
from lib.errors import Problem
from lib.files import write_atomic
from lib.formats import edits, facts, front_matter, layout
from lib.memory import Memory
from lib.privacy import gate
from lib.store import publishing, staging
from lib.work import wake

T = TypeVar("T")
PUBLISH_WAIT_SECONDS = 1.0


def stage(memory: Memory, path: str, data: bytes) -> None:
    """Once this returns, the file survives a crash. Staging an episode's path again makes a revision."""
    file, area = staging.file_for(memory.staging, path), layout.area(path)
    with locks.hold(memory.places.state, "staging"):
        if area == "episode" and file.exists() and (earlier := file.read_bytes()) != data:
            write_atomic(staging.next_earlier(memory.staging, path), earlier)
        write_atomic(file, data)
        try:
            mirror.absorb(memory.db, path, data, memory.zone, staged=True)
        except sqlite3.DatabaseError:  # the file is what counts, and the next scan finds it
            if area == "fact":  # but whoever asks for an answer that the catalog lacks would pay for it again
                raise


def save_episode(memory: Memory, path: str, meta: Mapping[str, object], body: str) -> None:
    """`meta` must hold `kind` and `id`. To revise an episode, give its path and id again."""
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
    stage(memory, fact.path, _json(fact))
    return fact


def save_edit(memory: Memory, payload: T, edit_id: str = "") -> edits.Edit[T]:
    """Give an `edit_id` made from the content where two machines may save the same word."""
    kind, clock = facts.type_name(type(payload)), edits.next_clock(memory.db)
    edit = edits.Edit(type=kind, id=edit_id or layout.new_id(), clock=clock, payload=payload)
    stage(memory, edit.path, _json(edit))
    return edit


def hand_over(memory: Memory, path: str) -> Path:
    """Ends a user's save: publishes if the store answers promptly, wakes the worker, and says where the file is."""
    from lib.store import clock_skew  # which saves too

    # The file is saved, so no failure may be reported: the user would save it a second time.
    give_up_at = time.monotonic() + PUBLISH_WAIT_SECONDS
    with suppress(Problem, OSError, sqlite3.DatabaseError):
        if layout.area(path) == "episode":
            clock_skew.before_publishing(memory, give_up_at)
        publishing.publish(memory, path, give_up_at=give_up_at)
    with suppress(OSError):
        wake.wake(memory.places)
    return memory.file_of(path)


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"
