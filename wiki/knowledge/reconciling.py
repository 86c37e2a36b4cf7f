"""Has a model relate new statements to older items. It sees single sentences and dates, and answers with numbers."""

import itertools
from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path

import msgspec

from lib import model
from lib.config import JobKind
from lib.dates import clock
from lib.memory import Memory
from lib.store import saving
from lib.text import clip_middle, fingerprint
from lib.work.queue import Job
from wiki.knowledge import comparisons, statements
from wiki.knowledge.comparisons import Comparison, work_order
from wiki.knowledge.links import Link, Reconciliation, Relation
from wiki.knowledge.statements import TO_RECONCILE
from wiki.knowledge.stating import NO_PROJECT, PLAYBOOK, Statement

RECONCILE = "knowledge-reconcile"
INSTRUCTIONS = Path(__file__).with_name("reconcile_prompt.md").read_text("utf-8")
DEBOUNCE_SECONDS = 120
MOST_TOKENS = 4000
"""Of lines in one call. A model overlooks links in a longer list."""
_LINE_CHARACTERS = 300


class NumberedLink(msgspec.Struct, frozen=True):
    new: int
    relation: Relation
    old: int


class NumberedLinks(msgspec.Struct, frozen=True):
    links: tuple[NumberedLink, ...] = ()


def plan(memory: Memory) -> bool:
    """The worker's chore: queues a job for each project in which changed episodes may have left work to do."""
    statements.STATEMENTS.prepare(memory)
    changed = TO_RECONCILE.oldest(memory.db)
    if not changed:
        return False
    if _job_kind(memory) and statements.has_payer(memory, memory.host):
        starts = statements.earliest(memory, [dirty.key for dirty in changed])
        for project in [*statements.origins(memory), NO_PROJECT]:
            times = [starts[name] for name in (project, PLAYBOOK, NO_PROJECT) if name in starts]
            if times:
                _plan_project(memory, project, min(times))
    for dirty in changed:
        TO_RECONCILE.finish(memory.db, dirty)
    return False


def _plan_project(memory: Memory, project: str, since: float) -> None:
    key = fingerprint(project)
    if queued := memory.queue.get(RECONCILE, key):
        since = min(since, queued.payload["since"])
    elif not any(comparisons.pending(memory, project, since)):
        return
    memory.queue.put(RECONCILE, key, {"since": since}, delay=DEBOUNCE_SECONDS)


def _job_kind(memory: Memory) -> JobKind | None:
    """Returns whose model to ask. The wiki's comes first, since it already reads both summaries and minutes."""
    kinds: tuple[JobKind, ...] = ("wiki", "session")
    return next((kind for kind in kinds if model.backend_for(memory, kind)), None)


def run(memory: Memory, job: Job) -> None:
    """Makes one call for a project's oldest pending comparisons, and queues itself again if more are left."""
    project = next((name for name in [*statements.origins(memory), NO_PROJECT] if fingerprint(name) == job.key), None)
    if not project or not (job_kind := _job_kind(memory)):
        return
    room = min(MOST_TOKENS, model.room(memory, INSTRUCTIONS, NumberedLinks))
    batch, has_more = _first_batch(comparisons.pending(memory, project, job.payload["since"]), room)
    if not batch:
        return
    lines = sorted(dict.fromkeys(said for one in batch for said in (*one.older, one.new)), key=work_order)
    prompt = _prompt(project, lines, {one.new for one in batch}, memory.zone)
    fingerprints = {said.episode: found.fingerprint for said in lines if (found := memory.public.get(said.episode))}
    answer = model.ask(memory, job_kind, INSTRUCTIONS, prompt, NumberedLinks)
    numbered = dict(enumerate(lines, 1))
    links = [(numbered[a.new], a.relation, numbered[a.old]) for a in answer.links if {a.new, a.old} <= numbered.keys()]
    for episode_id in dict.fromkeys(one.new.episode for one in batch):
        _save(memory, [one for one in batch if one.new.episode == episode_id], links, fingerprints)
    queued = memory.queue.get(RECONCILE, job.key)
    if has_more and (not queued or queued.serial == job.serial):
        memory.queue.put(RECONCILE, job.key, {"since": batch[-1].new.at})


def _first_batch(pending: Iterable[Comparison], room: int) -> tuple[list[Comparison], bool]:
    """Returns the first comparisons whose lines fit in `room` tokens, and whether any are left."""
    batch: list[Comparison] = []
    shown: set[Statement] = set()
    for one in pending:
        added = {one.new, *one.older} - shown
        room -= sum(model.tokens(f"*000 {_line(said)}") for said in added)
        room -= 10 * len(set(map(work_order, added)) - set(map(work_order, shown)))  # their headings
        if room < 0 and batch:
            return batch, True
        batch.append(one)
        shown |= added
    return batch, False


def _line(said: Statement) -> str:
    return f"{said.kind}: {clip_middle(said.text, _LINE_CHARACTERS)}" + (f" ({said.owner})" if said.owner else "")


def _prompt(project: str, lines: list[Statement], new: set[Statement], zone: tzinfo) -> str:
    parts = [f"Project: {'none' if project == NO_PROJECT else project}"]
    numbers = itertools.count(1)
    for _, group in itertools.groupby(lines, work_order):
        together = list(group)
        first = together[0]
        source = {"session": "session", "minutes": "meeting"}.get(first.episode_kind, "the user's note")
        if first.project == NO_PROJECT:
            source += " (may be about other projects)"
        parts.append(f"# {clock.local(first.at, zone):%Y-%m-%d %H:%M} {source}")
        parts += [f"{'*' if said in new else ''}{next(numbers)} {_line(said)}" for said in together]
    return "\n".join(parts)


def _is_possible(new: Statement, relation: Relation, old: Statement) -> bool:
    """Whether a link points back in time at another episode's item, and resolves nothing but a thread."""
    if not old.id or (old.project == NO_PROJECT and old.kind != "thread") or old.id == new.id:
        return False
    if old.at >= new.at or old.episode == new.episode:
        return False
    return relation != "resolves" or old.kind == "thread"


def _save(
    memory: Memory,
    batch: list[Comparison],
    links: list[tuple[Statement, Relation, Statement]],
    fingerprints: dict[str, str],
) -> None:
    """Saves one episode's part of an answer, unless something that it rests on was forgotten during the call."""
    episode_id, own = batch[0].new.episode, {one.new for one in batch}
    links = [link for link in links if link[0] in own and _is_possible(*link)]
    older = [*(old for one in batch for old in one.older), *(old for _, _, old in links)]
    episodes = {episode_id, *(old.episode for old in older)}
    if not episodes <= fingerprints.keys() or not memory.public.has_all(episodes):
        return
    compared: dict[str, tuple[str, ...]] = {}
    for one in batch:
        compared[one.new.key] = (*compared.get(one.new.key, ()), *(old.id for old in one.older))
    stored = tuple(Link(new.key, relation, old.id, old.episode) for new, relation, old in links)
    name = fingerprint(msgspec.json.encode(compared))
    inputs = {key: fingerprints[key] for key in sorted(episodes)}
    saving.save_fact(memory, episode_id, name, inputs, Reconciliation(compared=compared, links=stored))
