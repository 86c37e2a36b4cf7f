"""Each episode's steps and mistakes, and the workflows among the steps. An episode is read once."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from lib import database
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.errors import BadInput
from lib.formats.episode import RETIRED, Episode
from lib.memory import Memory
from lib.text import clip, fingerprint, one_line
from recall.suggest import habits, mining, mistakes, steps
from recall.suggest.mistakes import Mistake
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
CREATE TABLE suggest_mistakes (  -- the first of each in a session
    episode TEXT, kind TEXT, name TEXT, shape TEXT, message TEXT NOT NULL, at REAL NOT NULL,
    step TEXT NOT NULL, example TEXT NOT NULL, PRIMARY KEY (episode, kind, name, shape)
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


class _Command(NamedTuple):
    at: float
    line: str
    output: str = ""
    failed: bool = False
    is_shell: bool = True
    """If not, it is another tool's call, and `line` is the path that this was given."""


def _mark(memory: Memory, batch: list[changes.Change]) -> None:
    _EPISODES.mark(memory.db, changes.episode_ids(batch))


def _read_some(memory: Memory) -> bool:
    found = {dirty: _read(memory, dirty.key) for dirty in _EPISODES.oldest(memory.db, _BATCH)}
    if not found:
        return False
    with database.transaction(memory.db):
        for dirty, (step_rows, mistake_rows) in found.items():
            if _EPISODES.finish(memory.db, dirty):
                _replace(memory, dirty.key, step_rows)
                memory.db.execute("DELETE FROM suggest_mistakes WHERE episode = ?", (dirty.key,))
                memory.db.executemany("INSERT OR IGNORE INTO suggest_mistakes VALUES (?,?,?,?,?,?,?,?)", mistake_rows)
    return True


STEPS = Derived(name="suggest", version=2, schema=_SCHEMA, apply=_mark, work=_read_some)


def _replace(memory: Memory, episode_id: str, rows: list[tuple[object, ...]]) -> None:
    db = memory.db
    old = list(map(tuple, db.execute("SELECT * FROM suggest_steps WHERE episode = ? ORDER BY number", (episode_id,))))
    if old != rows:
        if old != rows[: len(old)]:  # a session that only grew keeps its place in the evidence
            db.execute("DELETE FROM suggest_found WHERE episode = ?", (episode_id,))
        db.execute("DELETE FROM suggest_steps WHERE episode = ?", (episode_id,))
        db.executemany("INSERT INTO suggest_steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        _WORKFLOWS.mark(db, [""])


def _read(memory: Memory, episode_id: str) -> tuple[list[tuple[object, ...]], list[tuple[object, ...]]]:
    """Returns an episode's rows of steps and of mistakes."""
    episode = memory.episodes.get(episode_id)
    if not episode or episode.status in RETIRED or episode.kind not in _BREAK_SECONDS:
        return [], []
    if episode.kind == "session":
        thread, commands = episode.id, _commands(memory, episode)
        done = [(one.at, step) for one in commands if not one.failed for step in steps.of_command_line(one.line)]
    else:
        thread, commands, done = episode.host, [], _documents(episode)
    return (
        [(episode.id, n, episode.kind, thread, at, s.name, s.routine, s.example) for n, (at, s) in enumerate(done)],
        [(episode.id, *mistake, one.at, step.name, step.example) for one in commands for mistake, step in _made(one)],
    )


def _commands(memory: Memory, episode: Episode) -> list[_Command]:
    """Returns a session's shell commands and failed uses of a path, without those that the user refused."""
    from session.capture import snapshot
    from session.events import Place, ToolCall, ToolResult

    found: dict[str, _Command] = {}
    cwd = ""
    if data := memory.episodes.snapshot(episode):
        with suppress(BadInput):  # a damaged snapshot tells of no commands
            for event in snapshot.load(data).events():
                if isinstance(event, Place):
                    cwd = event.cwd
                elif isinstance(event, ToolCall) and event.name == "Bash":
                    found[event.call] = _Command(event.at, str(event.input.get("command", "")))
                elif isinstance(event, ToolCall) and (path := event.input.get("path") or event.input.get("file_path")):
                    found[event.call] = _Command(
                        event.at, str(path).removeprefix(f"{cwd}/" if cwd else ""), is_shell=False
                    )
                elif isinstance(event, ToolResult) and event.refused:
                    found.pop(event.call, None)
                elif isinstance(event, ToolResult) and event.call in found:
                    found[event.call] = found[event.call]._replace(output=event.text, failed=event.failed)
    return [command for command in found.values() if command.is_shell or command.failed]


def _made(command: _Command) -> Iterator[tuple[Mistake, Step]]:
    """Yields a command's mistakes, each with the step that most likely reported it. A pipe can hide a failure."""
    if not command.is_shell:
        if "does not exist" in command.output:
            yield Mistake("path", clip(command.line, 200), "", ""), Step("", clip(command.line, steps.MAX_EXAMPLE))
        return
    ran = list(steps.of_command_line(command.line))
    if not ran and not command.failed:
        return
    checks = [step for step in ran if re.search("lint|check|clippy|ruff|mypy|tsc|biome|rubocop", step.name)]
    step = next(iter(checks or ran), Step("", clip(one_line(command.line), steps.MAX_EXAMPLE)))
    for mistake in mistakes.in_output(command.output, is_check=bool(checks) or (bool(ran) and command.failed)):
        if mistake.kind == "rule" or mistake.name in command.line:  # otherwise it is something that a test logged
            yield mistake, step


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


def workflows(runs: Sequence[mining.Run], routine: Container[str]) -> list[mining.Workflow]:
    """Returns the sequences that recur exactly, and then the habits around the steps that those leave."""
    exact = mining.mine(runs, routine)
    return [*exact, *habits.find(runs, routine, {step for workflow in exact for step in workflow.core})]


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
        for workflow in workflows([[row.name for row in sitting] for sitting in sittings], routine)
        for run, positions in workflow.occasions.items()
        for place, row in enumerate(sittings[run][at] for at in positions)
    ]
    with database.transaction(db):
        if _WORKFLOWS.finish(db, marks[0]):
            db.execute("DELETE FROM suggest_found")
            db.executemany("REPLACE INTO suggest_found VALUES (?, ?, ?, ?, ?, ?)", found)
    return False
