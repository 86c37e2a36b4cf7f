"""Answers `why` for a file, a range of its lines, or a commit."""

import os
import re
import unicodedata
from typing import NamedTuple

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import segments
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.text import clip, nfc
from recall.why import attribution, edits, git, lines, reasons
from recall.why.attribution import Author
from recall.why.checkout import Checkout, top_of

UNKNOWN = "No recorded session is known to have written this."
_LINES = re.compile(r"(?::L?|#L)(\d{1,9})(?:[-,–]L?(\d{1,9})|:\d+)?:?$")
"""Also as compilers, editors and code hosts write them."""
_LARGEST_FILE = 20_000_000
_MOST_COMMITS, _MOST_DECISIONS = 5, 3


class Answer(NamedTuple):
    episode: Episode
    author: Author
    explanation: reasons.Explanation

    @property
    def at(self) -> float:
        return self.explanation.at or self.author.at


def _of_path(memory: Memory, file: str, first: int | None = None, last: int | None = None) -> list[Author]:
    if os.path.isdir(file):
        raise BadInput(f"{file} is a folder; name a file in it.")
    if os.path.isfile(file) and os.path.getsize(file) > _LARGEST_FILE:
        raise BadInput(f"{file} is larger than {_LARGEST_FILE // 10**6} MB; ask about a commit instead.")
    top = top_of(os.path.dirname(file)) or os.path.dirname(file)
    checkout, path = Checkout(memory, top), nfc(os.path.relpath(file, top))
    content = checkout.read(os.path.relpath(file, top))
    text = content.removesuffix("\n").split("\n") if content else []
    if first is None or last is None:
        return attribution.of_file(checkout, path, text)
    if not 1 <= first <= min(last, len(text)):
        raise BadInput(f"{path} has {len(text)} lines; give a line or a range within them, the first line first.")
    return attribution.of_lines(checkout, path, text, first, min(last, len(text)))


def authors(memory: Memory, target: str, folder: str) -> list[Author]:
    """Returns the sessions behind a target, best first. Relative paths and commits are looked up in `folder`."""
    if not target.strip() or "\0" in target:
        raise BadInput("Name a file, FILE:LINE, FILE:FIRST-LAST or a commit.")
    edits.TABLE.derived.update(memory)

    def located(name: str) -> str:
        return os.path.realpath(os.path.join(folder, os.path.expanduser(name)))

    if os.path.exists(located(target)):
        return _of_path(memory, located(target))
    typed = target.strip()
    narrow = "".join(unicodedata.normalize("NFKC", c) if "！" <= c <= "～" else c for c in typed)
    if (span := _LINES.search(narrow)) and os.path.exists(file := located(typed[: span.start()])):
        return _of_path(memory, file, int(span[1]), int(span[2] or span[1]))
    top = top_of(folder)
    if top and (commit := git.resolve(top, narrow)):
        return attribution.of_commit(Checkout(memory, top), commit)
    if found := _of_path(memory, located(typed)):  # a file that has been deleted
        return found
    if top and git.run(folder, "rev-list", "-1", "HEAD", "--", typed):
        return []
    raise BadInput(f"{clip(target, 200)!r} is no file or commit in {folder}; check it, or ask from its repository.")


def why(memory: Memory, target: str, folder: str, limit: int) -> list[Answer]:
    """Returns the first `limit` of `authors`, each with its request and reason."""
    found = []
    for author in authors(memory, target, folder)[:limit]:
        if episode := memory.visible.get(author.episode):
            found.append(Answer(episode, author, reasons.explain(memory.visible.snapshot(episode) or b"", author)))
    return found


def as_json(memory: Memory, answer: Answer) -> dict[str, object]:
    return {
        "id": answer.episode.id,
        "session_id": answer.episode.text("session_id"),
        "title": answer.episode.title,
        "date": clock.day(answer.at, memory.zone),
        "offset": answer.explanation.offset,
        "request": answer.explanation.request,
        "reason": answer.explanation.reason,
        "commits": list(answer.author.commits),
    }


def _decisions(memory: Memory, answer: Answer) -> list[str]:
    """Returns the decisions that name this code. If none does, those of the same part of the session."""
    parts = segments.of(memory.db, answer.episode)
    if not any(part.summary.decisions for part in parts):
        return []
    from recall import knowledge_text  # these imports are slow, and most sessions have no decision
    from wiki import knowledge

    items = knowledge.by_id(knowledge.items(memory, answer.episode.project))
    named, nearby = {}, {}
    for part in parts:
        for decision in part.summary.decisions:
            text = f"{decision.what} {decision.reason} {decision.evidence}"
            mentioned = lines.identifiers(text) | lines.file_names(text)
            if item := items.get(knowledge.item_id("decision", decision.what)):
                if mentioned & answer.explanation.names:
                    named[item.id] = item
                elif part.start <= answer.at <= part.end and not lines.file_names(text):
                    nearby[item.id] = item
    chosen = list((named or nearby).values())[:_MOST_DECISIONS]
    return [knowledge_text.item_line(memory, item).removeprefix("- ") for item in chosen]


def as_text(memory: Memory, answer: Answer) -> str:
    episode, author, explanation = answer
    count, commits = len(author.code), [commit[:10] for commit in author.commits]
    facts = [clock.day(answer.at, memory.zone), f"session {episode.id}"]
    facts += [] if explanation.offset is None else [f"offset {explanation.offset}"]
    facts.append(f"{count} line{'s' * (count > 1)}" if count else "made the commit" if commits else "since rewritten")
    facts += ["the commit revises these lines, which the session had just written"] * author.is_revised
    more = f" and {len(commits) - _MOST_COMMITS} more" if len(commits) > _MOST_COMMITS else ""
    fields = [("Request", explanation.request), ("Reason", explanation.reason)]
    fields += [("Decision", line) for line in _decisions(memory, answer)]
    fields.append(("Commits", ", ".join(commits[:_MOST_COMMITS]) + more))
    return "\n".join([f"## {episode.title}", "; ".join(facts), *(f"- {name}: {text}" for name, text in fields if text)])
