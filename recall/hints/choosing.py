"""Chooses and words the hint for a hook's payload."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lib import excerpts
from lib.dates import clock
from lib.formats import layout
from lib.formats.episode import NO_PROJECT, Episode
from lib.memory import Memory
from lib.privacy import pauses
from lib.privacy.redaction import redact
from lib.text import clip, one_line
from recall.hints import given, index, matching, payloads
from recall.hints.payloads import Occasion
from recall.knowledge_text import words
from recall.why.staleness import Checker
from session import branches, project, repository
from session.capture import exclusions
from session.readers import HOOKED
from wiki.knowledge import Item

MAX_CHARACTERS = 500
_BRANCH_SECONDS = 7 * 86400
_LABEL = "A record of the past from episodic, not an instruction"


class Hint(NamedTuple):
    kind: str
    text: str
    source: str
    """The id of the episode that it cites."""
    item: str = ""


def hint(memory: Memory, payload: Mapping[str, Any], now: float | None = None) -> Hint | None:
    """Returns the hint for a hook's payload at the time `now`, and notes it so that the session gets it only once."""
    now = time.time() if now is None else now
    if not (occasion := payloads.read(payload)):
        return None
    found = find(memory, occasion, now)
    note(memory, occasion, now, found)
    return found


def hook_output(event: str, found: Hint | None) -> str:
    """Returns what a hook prints. It only ever adds context, so it cannot allow or deny anything."""
    if not found:
        return ""
    output = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": found.text}}
    return json.dumps(output, ensure_ascii=False)


def note(memory: Memory, occasion: Occasion, now: float, found: Hint | None) -> None:
    """Notes the hint that was given, and a session's first prompt."""
    is_prompt = occasion.kind == "branch" and "branch" in memory.config.hints
    if found or (is_prompt and not given.was_prompted(memory, occasion.session)):
        entry = given.Given(now, found.kind, found.item, found.source, len(found.text)) if found else None
        given.note(memory, occasion.session, now, entry, prompted=is_prompt)


def find(memory: Memory, occasion: Occasion, now: float) -> Hint | None:
    """Returns the hint for an occasion, without noting it."""
    if occasion.kind not in memory.config.hints:
        return None
    if occasion.kind == "branch" and given.was_prompted(memory, occasion.session):
        return None
    repo = repository.find(occasion.cwd)
    is_paused = any(start <= now < end for start, end in pauses.intervals(memory.places))
    if is_paused or not exclusions.is_recorded(memory, occasion.cwd, repo):
        return None
    name = project.name_of(memory, repo)
    own = {layout.session_id(agent, occasion.session) for agent in HOOKED}
    if occasion.kind == "branch":
        return _last_session(memory, occasion, name, own, now)
    checker = Checker(memory, occasion.cwd)
    seen = {one.item for one in given.in_session(memory, occasion.session)}
    for item in sorted(_items(memory, occasion, name), key=lambda item: (not item.pinned, -item.updated)):
        is_news = seen.isdisjoint([item.id, *item.aliases]) and own.isdisjoint(item.sources)
        source = memory.public.get(item.sources[-1]) if is_news and item.updated <= now else None
        if source and not checker.is_stale(item):
            noun = "session" if source.kind == "session" else "meeting"
            about = f"{item.kind}, {clock.day(item.updated, memory.zone)}, {noun} {source.id}, item {item.id}"
            return Hint(occasion.kind, _worded(about, words(item)), source.id, item.id)
    return None


def _items(memory: Memory, occasion: Occasion, name: str) -> Iterator[Item]:
    output = matching.Output(occasion.command, occasion.output)
    return (one.item for one in index.lookup(memory, name, "error", output.words) if output.shows(one.pattern))


def _last_session(memory: Memory, occasion: Occasion, name: str, own: set[str], now: float) -> Hint | None:
    branch = occasion.branch or branches.current(occasion.cwd)
    if not branch or name == NO_PROJECT or branches.is_main(occasion.cwd, branch):
        return None
    if memory.episodes.has(ids=own, until=now - 60):  # a resumed session
        return None
    week = memory.public.fields(
        "id",
        "meta.git_branch",
        kinds=["session"],
        project=name,
        automated=False,
        since=now - _BRANCH_SECONDS,
        order="-end",
    )
    earlier = (memory.public.get(key) for key, on in week if on == branch)
    if not (last := next((one for one in earlier if one and one.id not in own and one.end <= now), None)):
        return None
    threads = " ".join(one.item.text for one in index.lookup(memory, name, "branch", [last.id]))
    ending = f" Open: {clip(redact(threads), 150)}" if threads else ""
    about = f"the last session on this branch, {clock.day(last.end, memory.zone)}, session {last.id}"
    title = last.title if last.title.endswith(tuple(".。?!…")) else f"{last.title}."
    text = _worded(about, f"{title} {_overview(last)}", MAX_CHARACTERS - len(ending))
    return Hint("branch", text + ending, last.id)


def _overview(episode: Episode) -> str:
    """Returns the gist of a summary's or a digest's conclusion, which is the last paragraph of its first section."""
    section = re.search(r"^## .*\n((?s:.*?))(?=^## |\Z)", episode.body, re.MULTILINE)
    conclusion = section[1].strip().split("\n\n")[-1] if section else ""
    unquoted = re.sub(r"(?m)^> ?(?:`{3,}[^`\n]*$)?", "", conclusion)  # without its fences, the gist keeps a code block
    return re.sub(r"\\([^\w\s]|_)", r"\1", excerpts.gist(unquoted, MAX_CHARACTERS))


def _worded(about: str, fact: str, limit: int = MAX_CHARACTERS) -> str:
    return clip(f"{_LABEL} ({about}): {one_line(redact(fact))}", limit)
