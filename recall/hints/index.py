"""A table of the current knowledge items by the words that call them up, so that a hook folds no knowledge."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from lib import database
from lib.catalog.changes import Change
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.formats import edits
from lib.memory import Memory
from lib.text import fingerprint
from recall.hints import matching
from wiki import knowledge
from wiki.knowledge import statements

_DIRTY = DirtyKeys("hints")
_DECODER = msgspec.msgpack.Decoder(knowledge.Item)
_SCHEMA = """
CREATE TABLE hints_triggers (
    project TEXT NOT NULL, kind TEXT NOT NULL, word TEXT NOT NULL, pattern TEXT NOT NULL, item BLOB NOT NULL
);
CREATE INDEX hints_by_word ON hints_triggers (project, kind, word);
CREATE TABLE hints_versions (project TEXT PRIMARY KEY, version TEXT NOT NULL);
"""


class Trigger(NamedTuple):
    word: str
    pattern: str
    """What must match besides the word: an error's quotation."""
    item: knowledge.Item


def _triggers(item: knowledge.Item) -> Iterator[tuple[str, str, str]]:
    """Yields the kind of hint, the word and the pattern. An open thread's word is a session that left it open."""
    if item.kind == "thread":
        yield from (("branch", source, "") for source in item.sources)
    if item.kind in ("fix", "gotcha"):
        yield from (("error", *quote) for quote in matching.quoted_errors(item.text))


def _rows(memory: Memory, project: str) -> list[tuple[object, ...]]:
    current = (
        item
        for item in knowledge.items(memory, project)
        if item.status == "active" and not (item.closed_by or item.stale)
    )
    return [(project, *trigger, msgspec.msgpack.encode(item)) for item in current for trigger in set(_triggers(item))]


def _mark(memory: Memory, batch: list[Change]) -> None:
    if memory.config.hints and any(change.area != "page" for change in batch):
        _DIRTY.mark(memory.db, [""])


def _rebuild_changed(memory: Memory) -> bool:
    db = memory.db
    if not (marks := _DIRTY.oldest(db)):
        return False
    stored = dict(map(tuple, db.execute("SELECT project, version FROM hints_versions")))
    overrides = msgspec.json.encode(edits.every(db, knowledge.Override))
    projects = {knowledge.PLAYBOOK, *knowledge.projects(memory), *stored}
    versions = {name: fingerprint(overrides, str(statements.version(memory, name))) for name in projects}
    changed = {name: _rows(memory, name) for name in projects if stored.get(name) != versions[name]}
    with database.transaction(db):
        if _DIRTY.finish(db, marks[0]):
            for name, rows in changed.items():
                db.execute("DELETE FROM hints_triggers WHERE project = ?", (name,))
                db.executemany("INSERT INTO hints_triggers VALUES (?, ?, ?, ?, ?)", rows)
                db.execute("REPLACE INTO hints_versions VALUES (?, ?)", (name, versions[name]))
    return True


TRIGGERS = Derived(
    name="hints",
    version=2,
    schema=_SCHEMA,
    apply=_mark,
    work=_rebuild_changed,
    settings=lambda memory: (bool(memory.config.hints), memory.settings.private_kinds),
    needs=[statements.STATEMENTS],
)


def lookup(memory: Memory, project: str, kind: str, words: Iterable[str]) -> list[Trigger]:
    """Returns the triggers with one of these words, in a project and in the playbook."""
    TRIGGERS.update(memory)
    where = f"project IN (?, ?) AND kind = ? AND word {database.AMONG}"
    query = f"SELECT word, pattern, item FROM hints_triggers WHERE {where} ORDER BY rowid"
    rows = memory.db.execute(query, (project, knowledge.PLAYBOOK, kind, database.as_json(words)))
    return [Trigger(word, pattern, _DECODER.decode(item)) for word, pattern, item in rows]
