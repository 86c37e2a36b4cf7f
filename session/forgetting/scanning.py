"""Finds the sessions that may hold forgotten turns, without the cost of parsing their snapshots."""

import math
import re
import sqlite3
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from lib.catalog import fact_files, snapshots
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy.forgotten import ANY_FACT, Forgotten, overlaps
from lib.privacy.gate import Range
from session.readers import lines

_TURN_ID = re.compile(rb'"uuid": ?"([^"\\]+)"')
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"\\]+)"')


def span_of(snapshot: bytes) -> Range:
    """Returns a snapshot's first and last time."""
    first, last = math.inf, -math.inf
    for line in lines.read(snapshot):
        for timestamp in _TIMESTAMP.findall(line):
            with suppress(ValueError):
                at = datetime.fromisoformat(timestamp.decode()).timestamp()
                first, last = min(first, at), max(last, at)
    return first, last


def may_hold(forgotten: Forgotten, snapshot: bytes) -> bool:
    """Whether a snapshot names a forgotten turn, or overlaps a forgotten range."""
    records = lines.read(snapshot) if forgotten.gate.turns else ()
    turn_ids = (turn.decode(errors="replace") for line in records for turn in _TURN_ID.findall(line))
    if not forgotten.gate.turns.isdisjoint(turn_ids):
        return True
    return bool(forgotten.ranges) and forgotten.overlaps(*span_of(snapshot))


def suspects(forgotten: Forgotten, known: Collection[str]) -> set[str]:
    """Returns the ids of the sessions whose segments or snapshots may be affected. The `known` ones are not read."""
    db, found = forgotten.memory.db, set()
    for file in fact_files.find(db, types=[Segment.TYPE]) if forgotten.ranges else ():
        match ANY_FACT.decode(file.data).answer:
            case {"start": float() | int() as start, "end": float() | int() as end} if forgotten.overlaps(start, end):
                found.add(file.subject)
    for one in snapshots.every(db) if forgotten.ranges or forgotten.gate.turns else ():
        if one.episode_id and one.episode_id not in known and may_hold(forgotten, _content(db, one.path)):
            found.add(one.episode_id)
    return found


def with_snapshot_during(memory: Memory, during: Range) -> set[str]:
    """Returns the ids of the sessions whose snapshot overlaps the range."""
    found = set()
    for one in snapshots.every(memory.db):
        modified = one.stamp.partition(":")[2]
        is_too_old = not one.staged and modified.isdigit() and int(modified) / 1e9 <= during[0] - 86400
        if one.episode_id and not is_too_old and overlaps([span_of(_content(memory.db, one.path))], *during):
            found.add(one.episode_id)
    return found


def _content(db: sqlite3.Connection, path: str) -> bytes:
    return snapshots.get(db, path) or b""
