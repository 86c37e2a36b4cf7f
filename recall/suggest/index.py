"""Each episode's steps, and the workflows among them, kept in the catalog. An episode is read once."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lib import database
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.errors import BadInput
from lib.formats.episode import RETIRED, Episode
from lib.memory import Memory
from lib.text import fingerprint
from recall.suggest import mining, steps
from recall.suggest.steps import Step

_EPISODES = DirtyKeys("suggest.episodes")
_WORKFLOWS = DirtyKeys("suggest.workflows")
_SCHEMA = """
CREATE TABLE suggest_steps (
    episode TEXT, number INTEGER, source TEXT NOT NULL,  -- the episode's kind
    thread TEXT NOT NULL,  -- the session, or the machine whose activity it is
    at REAL NOT NULL, name TEXT NOT NULL, routine INTEGER NOT NULL, example TEXT NOT NULL, PRIMARY KEY (episode, number)
) WITHOUT ROWID;
CREATE INDEX suggest_steps_at ON suggest_steps (source, at);
CREATE TABLE suggest_found (  -- it holds no words, so they go when an episode's steps do
    episode TEXT, number INTEGER, workflow TEXT, occasion INTEGER NOT NULL, position INTEGER NOT NULL,
    length INTEGER NOT NULL, PRIMARY KEY (episode, number, workflow)
) WITHOUT ROWID;
"""
_BATCH = 50
LATEST_STEPS = 30_000
"""Of each source, only so many are searched. Older habits are no use, and the cost stays level as the store grows."""
_BREAK_SECONDS = {"session": 6 * 3600, "activity": 1800}
"""For each source, the pause after which the same steps are another occasion."""


class _Row(NamedTuple):
    thread: str
    at: float
    episode: str
    number: int
    name: str
    routine: bool


def _mark(memory: Memory, batch: list[changes.Change]) -> None:
    _EPISODES.mark(memory.db, changes.episode_ids(batch))


def _read_some(memory: Memory) -> bool:
    found = {dirty: list(_rows(memory, dirty.key)) for dirty in _EPISODES.oldest(memory.db, _BATCH)}
    if not found:
        return False
    with database.transaction(memory.db):
        for dirty, rows in found.items():
            if _EPISODES.finish(memory.db, dirty):
                _replace(memory, dirty.key, rows)
    return True


STEPS = Derived(name="suggest", version=1, schema=_SCHEMA, apply=_mark, work=_read_some)


def _replace(memory: Memory, episode_id: str, rows: list[tuple[object, ...]]) -> None:
    db = memory.db
    old = list(map(tuple, db.execute("SELECT * FROM suggest_steps WHERE episode = ? ORDER BY number", (episode_id,))))
    if old != rows:
        if old != rows[: len(old)]:  # a session that only grew keeps its place in the evidence
            db.execute("DELETE FROM suggest_found WHERE episode = ?", (episode_id,))
        db.execute("DELETE FROM suggest_steps WHERE episode = ?", (episode_id,))
        db.executemany("INSERT INTO suggest_steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        _WORKFLOWS.mark(db, [""])


def _rows(memory: Memory, episode_id: str) -> Iterator[tuple[object, ...]]:
    episode = memory.episodes.get(episode_id)
    if episode and episode.status not in RETIRED and episode.kind in _BREAK_SECONDS:
        is_session = episode.kind == "session"
        thread = episode.id if is_session else episode.host
        for number, (at, step) in enumerate(_commands(memory, episode) if is_session else _documents(episode)):
            yield episode.id, number, episode.kind, thread, at, step.name, step.routine, step.example


def _commands(memory: Memory, episode: Episode) -> list[tuple[float, Step]]:
    """Returns the steps of a session's commands that did not fail."""
    from session.capture import snapshot
    from session.events import ToolCall, ToolResult

    lines: dict[str, tuple[float, str]] = {}
    if data := memory.episodes.snapshot(episode):
        with suppress(BadInput):  # a damaged snapshot tells of no commands
            for event in snapshot.load(data).events():
                if isinstance(event, ToolCall) and event.name == "Bash":
                    lines[event.call] = (event.at, str(event.input.get("command", "")))
                elif isinstance(event, ToolResult) and event.failed:
                    lines.pop(event.call, None)
    return [(at, step) for at, line in lines.values() for step in steps.of_command_line(line)]


def _documents(episode: Episode) -> list[tuple[float, Step]]:
    from recording.activity.stretches import documents_of

    found = (
        (document, steps.of_document(document.app, document.title, document.url)) for document in documents_of(episode)
    )
    return sorted((start, step) for document, step in found if step for start, _ in document.uses)


def _sittings(memory: Memory, source: str) -> list[list[_Row]]:
    """The latest steps, split at each long break. Activity carries on from one stretch into the next."""
    query = f"SELECT {', '.join(_Row._fields)} FROM suggest_steps WHERE source = ? ORDER BY at DESC LIMIT ?"
    sittings: list[list[_Row]] = []
    for row in sorted(map(_Row._make, memory.db.execute(query, (source, LATEST_STEPS)))):
        last = sittings[-1][-1] if sittings else None
        if not last or last.thread != row.thread or row.at - last.at > _BREAK_SECONDS[source]:
            sittings.append([])
        sittings[-1].append(row)
    return sittings


def refresh(memory: Memory) -> bool:
    """The worker's chore: looks for workflows again, if any steps have changed."""
    STEPS.update(memory)
    db = memory.db
    if not (marks := _WORKFLOWS.oldest(db)):
        return False
    sittings = [sitting for source in _BREAK_SECONDS for sitting in _sittings(memory, source)]
    routine = {row.name for sitting in sittings for row in sitting if row.routine}
    found = [
        (row.episode, row.number, fingerprint(*workflow.core)[:8], run, place, len(positions))
        for workflow in mining.mine([[row.name for row in sitting] for sitting in sittings], routine)
        for run, positions in workflow.occasions.items()
        for place, row in enumerate(sittings[run][at] for at in positions)
    ]
    with database.transaction(db):
        if _WORKFLOWS.finish(db, marks[0]):
            db.execute("DELETE FROM suggest_found")
            db.executemany("REPLACE INTO suggest_found VALUES (?, ?, ?, ?, ?, ?)", found)
    return False
