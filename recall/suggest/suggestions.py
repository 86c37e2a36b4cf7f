"""Workflows and recurring mistakes with their evidence, for the command line, the timeline and the console."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any, ClassVar, Literal

import msgspec

from lib.catalog.episodes import SQL_CURRENT, Episodes
from lib.dates import clock
from lib.dates.buckets import ALWAYS, Period
from lib.errors import BadInput
from lib.formats import edits
from lib.markdown import code
from lib.memory import Memory
from lib.privacy.gate import Gate
from lib.store import saving
from lib.text import fingerprint, fold
from recall.suggest import index, mistakes
from recall.suggest.mining import OCCASIONS

EVIDENCE = 5
_FOUND = f"""
SELECT workflow, occasion, length, episode, at, name, routine, example, source, title
FROM suggest_found CROSS JOIN suggest_steps USING (episode, number) CROSS JOIN {SQL_CURRENT} e ON id = episode
ORDER BY workflow, occasion, position
"""
_MISTAKES = f"""
SELECT project, m.kind, name, shape, message, at, step, example, episode, title
FROM suggest_mistakes m CROSS JOIN {SQL_CURRENT} e ON id = episode ORDER BY project, m.kind, name, shape, at DESC
"""


class Occasion(msgspec.Struct, frozen=True, kw_only=True):
    episode: str
    title: str
    at: datetime
    steps: list[str]
    """As they were typed or seen."""


class Suggestion(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    kind: Literal["workflow", "mistake"] = "workflow"
    instruction: str
    """A line for CLAUDE.md or AGENTS.md. Empty for activity."""
    project: str = ""
    """Where a mistake was made."""
    source: str
    """The kind of its episodes: `session` or `activity`."""
    steps: list[str]
    occasions: int
    last: datetime
    evidence: list[Occasion]
    """The latest few occasions, newest first."""


class Dismissal(msgspec.Struct, frozen=True):
    """The edit that silences a workflow."""

    TYPE: ClassVar[str] = "dismissal"

    steps: tuple[str, ...]
    """A hash of each step that is not routine."""

    def covers(self, other: "Dismissal") -> bool:
        """Whether it also dismisses another workflow, which may have gained or lost a step."""
        shared, sizes = len(set(self.steps) & set(other.steps)), (len(self.steps), len(other.steps))
        return shared == min(sizes) or 3 * shared >= 2 * max(sizes)


def _workflows(memory: Memory, episodes: Episodes, period: Period) -> Iterator[tuple[Suggestion, Dismissal]]:
    index.STEPS.prepare(memory)
    gate = Gate.load(memory)
    rows = (r for r in memory.db.execute(_FOUND) if episodes.allows(r["source"]) and gate.admits_episode(r["episode"]))
    for workflow, group in groupby(rows, lambda row: row["workflow"]):
        parts = (list(steps) for _, steps in groupby(group, lambda row: row["occasion"]))
        whole = sorted((steps for steps in parts if len(steps) == steps[0]["length"]), key=lambda s: -s[0]["at"])
        if len(whole) >= OCCASIONS and any(period.start <= steps[0]["at"] < period.end for steps in whole):
            evidence = [_occasion(memory, steps) for steps in whole[:EVIDENCE]]
            suggestion = Suggestion(
                id=workflow,
                instruction=_instruction(whole[0]) if whole[0][0]["source"] == "session" else "",
                source=whole[0][0]["source"],
                steps=[step["name"] for step in whole[0]],
                occasions=len(whole),
                last=evidence[0].at,
                evidence=evidence,
            )
            yield suggestion, Dismissal(tuple(fingerprint(step["name"]) for step in whole[0] if not step["routine"]))


def _instruction(steps: list[Any]) -> str:
    main = next((step for step in steps if not step["routine"]), steps[0])
    order = ", then ".join(code(step["name"]) for step in steps)
    return f"When a task needs {code(main['name'])}, follow the usual steps: {order}."


def _mistakes(memory: Memory) -> Iterator[tuple[Suggestion, Dismissal]]:
    index.STEPS.prepare(memory)
    gate = Gate.load(memory)
    rows = memory.db.execute(_MISTAKES).fetchall() if memory.visible.allows("session") else []
    for key, group in groupby(rows, lambda row: (row["project"], row["kind"], row["name"], row["shape"])):
        made = [row for row in group if gate.admits_episode(row["episode"])]
        if len(made) >= OCCASIONS:
            [(step, _)] = Counter(row["step"] for row in made).most_common(1)
            [(message, _)] = Counter(row["message"] for row in made).most_common(1)
            evidence = [_occasion(memory, [row]) for row in made[:EVIDENCE]]
            project, kind, name, shape = key
            suggestion = Suggestion(
                id=fingerprint(*key)[:8],
                kind="mistake",
                instruction=mistakes.instruction(mistakes.Mistake(kind, name, shape, message), step),
                project=project,
                source="session",
                steps=[step or name],
                occasions=len(made),
                last=evidence[0].at,
                evidence=evidence,
            )
            yield suggestion, Dismissal((fingerprint(*key),))


def _occasion(memory: Memory, steps: list[Any]) -> Occasion:
    first, examples = steps[0], [step["example"] for step in steps]
    return Occasion(
        episode=first["episode"], title=first["title"], at=clock.local(first["at"], memory.zone), steps=examples
    )


def _wanted(memory: Memory, found: Iterator[tuple[Suggestion, Dismissal]]) -> list[Suggestion]:
    """Returns those that are not dismissed, the most useful first."""
    dismissals = [edit.payload for edit in edits.every(memory.db, Dismissal) if edit.payload.steps]
    wanted = [suggestion for suggestion, hashes in found if not any(each.covers(hashes) for each in dismissals)]
    return sorted(wanted, key=lambda one: (-one.occasions * len(one.steps), one.id))


def known(memory: Memory, period: Period = ALWAYS) -> list[Suggestion]:
    """Returns the workflows with an occasion in the period, as last found."""
    return _wanted(memory, _workflows(memory, memory.visible, period))


def known_mistakes(memory: Memory, period: Period = ALWAYS) -> list[Suggestion]:
    """Returns the recurring mistakes with a recent occasion in the period, as last found."""
    found = _wanted(memory, _mistakes(memory))
    return [one for one in found if any(period.start <= made.at.timestamp() < period.end for made in one.evidence)]


def current(memory: Memory) -> list[Suggestion]:
    """Looks for workflows, and returns them and then the recurring mistakes."""
    index.refresh(memory)
    return [*known(memory), *known_mistakes(memory)]


def _find(memory: Memory, typed: str) -> tuple[Suggestion, Dismissal]:
    index.refresh(memory)
    every = [*_workflows(memory, memory.visible, ALWAYS), *_mistakes(memory)]
    found = [pair for pair in every if pair[0].id.startswith(fold(typed))]
    if len(found) != 1 or not fold(typed):
        raise BadInput(f"No single suggestion is known as {typed!r}; `episodic suggest` shows their ids.")
    return found[0]


def get(memory: Memory, suggestion_id: str) -> Suggestion:
    return _find(memory, suggestion_id)[0]


def dismiss(memory: Memory, suggestion_id: str) -> None:
    """Silences a suggestion on every machine."""
    dismissal = _find(memory, suggestion_id)[1]
    saving.hand_over(memory, saving.save_edit(memory, dismissal, fingerprint(*dismissal.steps)).path)


def line(suggestion: Suggestion) -> str:
    """One Markdown bullet."""
    steps = " → ".join(map(code, suggestion.steps))
    return f"- {steps} ({suggestion.occasions} occasions; `episodic suggest draft {suggestion.id}`)"
