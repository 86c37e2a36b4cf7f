"""Carries what a model found in one part of a long record over to the next part, and joins its answers."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import asdict, replace

from lib import model
from lib.text import clip, fold, one_line
from wiki.extraction.answers import Answer, Extraction, Org, Person

Entity = TypeVar("Entity", Person, Org)
_LINE_CHARACTERS = 240


def recap(so_far: Extraction, tokens: int) -> list[str]:
    """Returns the lines that tell the model about the earlier parts. The latest items are kept if not all fit."""
    lines = [f"D{number}: {text}" for number, text in enumerate(so_far.decisions, 1)]
    lines += [f"A{number}: {action}" for number, action in enumerate(so_far.action_items, 1)]
    lines = [clip(one_line(line), _LINE_CHARACTERS) for line in lines]
    summary = clip(one_line(so_far.summary), 2 * _LINE_CHARACTERS)
    while lines and model.tokens("\n".join([summary, *lines])) > tokens:
        del lines[0]
    return ["Earlier parts", f"summary: {summary}", *lines, ""]


def join(so_far: Extraction, answer: Answer) -> Extraction:
    """Adds a part's answer. An earlier decision or action goes only if the model names it as withdrawn."""
    withdrawn = {label.strip().upper() for label in answer.withdrawn}
    decisions = [text for number, text in enumerate(so_far.decisions, 1) if f"D{number}" not in withdrawn]
    actions = [action for number, action in enumerate(so_far.action_items, 1) if f"A{number}" not in withdrawn]
    return Extraction(
        people=_joined(so_far.people, answer.people),
        orgs=_joined(so_far.orgs, answer.orgs),
        title=so_far.title or answer.title,
        summary=answer.summary or so_far.summary,
        points=_distinct(so_far.points, answer.points),
        decisions=_distinct(decisions, answer.decisions),
        actions=tuple(dict.fromkeys([*actions, *(action.checked() for action in answer.actions if action.what)])),
        feelings=_distinct(so_far.feelings, answer.feelings),
        keywords=_distinct(so_far.keywords, answer.keywords),
        project=so_far.project or answer.project,
    )


def _distinct(earlier: Iterable[str], later: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*earlier, *later]))


def _joined(earlier: tuple[Entity, ...], later: tuple[Entity, ...]) -> tuple[Entity, ...]:
    """Merges each person or organisation of a later part into the earlier one of the same name."""
    joined, places = list(earlier), {fold(one.name): at for at, one in enumerate(earlier)}
    for new in later:
        if (at := places.get(fold(new.name))) is None:
            joined.append(new)
            continue
        old = joined[at]
        context = old.context if new.context in old.context else f"{old.context} {new.context}".strip()
        stated = {field: value for field, value in asdict(old).items() if value and value != "other"}
        joined[at] = replace(new, **stated | {"aliases": _distinct(old.aliases, new.aliases), "context": context})
    return tuple(joined)
