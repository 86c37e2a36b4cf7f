"""Reads OpenCode's sessions, which share one SQLite file with its logins. Only the tables named here are read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lib.errors import BadInput
from lib.places import home
from lib.text import fingerprint
from session.events import Event, Place, Transcript, Unknown
from session.readers import databases, opencode_messages, rewinds, threads
from session.readers.found import Found
from session.readers.opencode_messages import Message
from session.readers.values import moment, string

_TABLES = {"session": "message", "session_v2": "session_message"}
"""The tables of sessions and of their messages, in 1.x and 2.x. 2.x copies the old sessions and leaves their tables."""

Row = dict[str, Any]


def recognises(record: dict[str, Any]) -> bool:
    return any(databases.has_tables(record, *pair, "project") for pair in _TABLES.items())


def files() -> Iterator[Path]:
    return (home("XDG_DATA_HOME", "~/.local/share") / "opencode").glob("opencode*.db")


def _session_tables(path: Path) -> list[str]:
    return sorted(databases.table_names(path) & _TABLES.keys())


def sessions(paths: list[Path]) -> Iterator[Found]:
    for path in paths:
        with suppress(BadInput, OSError):  # a damaged database, or a busy one, for the next sweep
            yield from _sessions(path)


def _sessions(path: Path) -> Iterator[Found]:
    query = """SELECT s.id, parent_id, revert, count(*) AS size, max(m.time_updated) AS newest
               FROM {} s JOIN {} m ON session_id = s.id GROUP BY s.id"""
    tables = _session_tables(path)
    every = {row["id"]: row for name in tables for row in databases.rows(path, query.format(name, _TABLES[name]))}
    children = defaultdict(list)
    for row in every.values():
        children[row["parent_id"] or ""].append(row)
    for row in children[""]:
        family = [row]
        for member in family:  # it grows, to take in subagents' own subagents
            family += children.get(member["id"], [])
        at = max(moment(member["newest"], 0) for member in family)
        stamp = f"{sum(member['size'] for member in family)}:{at}:{fingerprint(string(row['revert']))}"
        yield Found("opencode", path, str(row["id"]), stamp, at)


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    events = partial(_events, found.path, found.session, unknown)
    return Transcript("opencode", found.session, found.path, events, unknown, deletes_rewound_turns=True)


def _events(path: Path, session: str, unknown: Unknown) -> Iterator[Event]:
    family = _family(path, session)
    if not (own := family.pop(session, None)):
        return
    start, cwd = moment(own["time_created"], 1), string(own["directory"])
    yield Place(id=f"{session}@", at=start, cwd=cwd)

    messages = _messages(path, own)
    if own.get("fork_session_id") or _has_copies(path, own, messages):
        messages = [message for message in messages if message.at >= start]  # copies keep their old times
    ids, undone = [message.id for message in messages], databases.json_object(own["revert"]).get("messageID")
    kept = ids.index(undone) if undone in ids else len(ids)
    main = list(opencode_messages.events(messages[:kept], cwd, "", unknown))
    gone = list(opencode_messages.events(messages[kept:], cwd, "", unknown))
    subagents, started = [], opencode_messages.subagents(messages)
    for name in started:  # it grows. A subagent that no call names belongs to a turn that a rewind has deleted.
        if row := family.pop(name, None):
            theirs = _messages(path, row)
            started += opencode_messages.subagents(theirs)
            subagents.append(list(threads.delegated(name, opencode_messages.events(theirs, cwd, name, unknown))))
    merged = threads.merge_subagents(iter(main + gone), [events.__iter__ for events in subagents])
    yield from rewinds.marked(merged, {event.id for event in gone}.__contains__)


def _has_copies(path: Path, session: Row, messages: list[Message]) -> bool:
    """Whether it is a fork of 1.x, which names no parent. Its first message predates it, and is another's too."""
    if not messages or messages[0].at >= moment(session["time_created"], 1):
        return False
    query = f"SELECT 1 FROM {_TABLES[session['source']]} WHERE time_created = ? AND session_id != ? LIMIT 1"
    return bool(databases.rows(path, query, round(messages[0].at * 1000), session["id"]))


def _family(path: Path, session: str) -> dict[str, Row]:
    """Returns the rows of a session and of its subagents, by id. A row of 2.x replaces that of 1.x."""
    query = """WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT s.id FROM {0} s JOIN family ON parent_id = family.id)
               SELECT *, '{0}' AS source FROM {0} WHERE id IN family"""
    return {
        row["id"]: row for name in _session_tables(path) for row in databases.rows(path, query.format(name), session)
    }


def _messages(path: Path, session: Row) -> list[Message]:
    """Returns a session's messages. Those of 1.x are given the form of 2.x, so that an upgrade changes no event."""
    if session["source"] == "session_v2":
        rows = databases.rows(path, "SELECT * FROM session_message WHERE session_id = ? ORDER BY seq", session["id"])
        return [_message(row, string(row["type"]), databases.json_object(row["data"])) for row in rows]
    rows = databases.rows(path, "SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id", session["id"])
    parts = defaultdict(list)
    for row in databases.rows(
        path, "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", session["id"]
    ):
        parts[row["message_id"]].append(databases.json_object(row["data"]))
    return [
        _message(row, *opencode_messages.upgraded(databases.json_object(row["data"]), parts[row["id"]])) for row in rows
    ]


def _message(row: Row, kind: str, data: dict[str, Any]) -> Message:
    return Message(string(row["id"]), kind if data else "", moment(row["time_created"], 1), data)
