"""Finds, in a session's snapshot, the request behind a change and the passage that explains it."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lib import markdown, words
from lib.errors import BadInput
from lib.text import clip, one_line
from recall.why import edits, lines
from recall.why.attribution import Author
from session import conclusions, messages
from session.capture import snapshot
from session.capture.own_traffic import REFERENCE
from session.events import Event, Prompt, Reply, ToolCall, plan_of

_REQUEST_CHARACTERS, _REASON_CHARACTERS = 300, 700
_BARE_REQUEST = 40
"""Bytes. A shorter request, such as "yes, do it", makes sense only with the turn before it."""
_TURNS_BACK = 2
_CAUSE = re.compile(
    r"\b(?:because|since|so that|so (?:it|we|the|they)|otherwise|instead of|rather than|to (?:avoid|prevent|ensure)"
    r"|caus\w+|the (?:issue|problem|bug|reason|fix)|problem|prevents?|avoids?|ensures?|would|previously|no longer"
    r"|which means|fails?|why)\b|ため|ので|原因|理由|問題|防[ぐぎ止]|因为|由于|为了|导致|避免|问题|否则",
    re.IGNORECASE,
)
_ANNOUNCEMENT = re.compile(r"(?:^|[.!] )(?:now,? )?(?:let me|let's|i'll|i need to)\b[^\n]*$|^now\b[^\n]*:$", re.I)
_CODE_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)|^ *\|[^\n]*", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^(#+ .*[^*:：\s])[*:： ]*$", re.MULTILINE)
_MARKUP = re.compile(r"\*\*|^#+ (?:\d+\. )?|^ *[-*] |^`?[★─-]{3,}.*|^`?★.*", re.MULTILINE)
_WORD = re.compile(r"[a-z]{4,}")


class Explanation(NamedTuple):
    offset: int | None = None
    """Of the tool call that wrote most of the code."""
    at: float = 0
    request: str = ""
    reason: str = ""
    names: frozenset[str] = frozenset()
    """The identifiers in that code, and its file's name."""


class _Subject(NamedTuple):
    """What a passage about the code would mention."""

    names: set[str]
    """The identifiers in the lines that were asked about."""
    nearby_names: set[str]
    """The file's name, and the identifiers in the rest of the edit."""
    terms: set[str]


def _terms(text: str) -> set[str]:
    """Returns a text's word stems, the parts of identifiers included, and its pairs of CJK characters."""
    parts = words.by_script(" ".join(words.camel_case_pieces(text)).lower())
    pairs = {pair for run in parts[1::2] for pair in words.pairs(run) if not words.is_grammar(pair)}
    return {word[:5] for word in _WORD.findall(" ".join(parts[::2]))} | pairs


def _passages(text: str) -> Iterator[str]:
    """Yields a message's paragraphs without code and tables. A heading or a lead-in stays with what follows it."""
    held = ""
    for paragraph in re.split(r"\n\s*\n", _HEADING.sub(r"\1:", _CODE_BLOCK.sub("", text))):
        long = len(paragraph) > _REASON_CHARACTERS
        for part in re.split(r"\n(?=[-*] |\d+\. )", paragraph) if long else [paragraph]:
            if plain := one_line(_MARKUP.sub("", markdown.separate_items(part))):
                held = f"{held} {plain}".strip()
                if not held.endswith((":", "：")) or len(held) > _REASON_CHARACTERS / 2:
                    yield held
                    held = ""
    if held:
        yield held


def _score(passage: str, subject: _Subject, distance: int | None) -> float:
    """Rates a passage as the reason. `distance` counts the agent's messages between it and the edit that followed."""
    named = lines.identifiers(passage) | {name for name in subject.nearby_names if "." in name and name in passage}
    terms = _terms(passage)
    about = min(len(named & subject.names), 2) + 0.5 * min(len(named & subject.nearby_names), 2)
    about += min(3 * len(terms & subject.terms) / (len(terms) + 8) ** 0.5 / 2, 2.5)
    about += 0 if distance is None else 1.5 / (1 + distance)
    causes = min(len({cause.lower() for cause in _CAUSE.findall(passage)}), 3)
    substance = min(conclusions.length(_ANNOUNCEMENT.sub("", passage)) / 120, 1)
    return (0.3 + about) * (1 + 0.6 * causes) * (0.05 + substance)


def _reason(events: list[Event], start: int, edit: int, end: int, subject: _Subject) -> str:
    """Returns the best passage of `events[start:end]`, with the next one if there is room and it adds to it."""
    best, reason = 0.0, ""
    replies = [n for n in range(start, edit) if isinstance(events[n], Reply)][::-1]
    for number in range(start, end):
        event = events[number]
        text = plan.text if (plan := plan_of(event)) else event.text if isinstance(event, Reply) else ""
        if text == REFERENCE or event.taken_back or event.subagent not in ("", events[edit].subagent):
            continue
        passages = list(_passages(text))
        scores = [_score(one, subject, replies.index(number) if number in replies else None) for one in passages]
        if scores and max(scores) > best:
            best = max(scores)
            first = last = scores.index(best)
            for near in sorted((first - 1, first + 1), key=lambda n: -scores[n] if 0 <= n < len(scores) else 0):
                wider = min(first, near), max(last, near)
                fits = len(" ".join(passages[wider[0] : wider[1] + 1])) <= _REASON_CHARACTERS
                if 0 <= near < len(scores) and fits and scores[near] >= best / 4:
                    first, last = wider
            reason = " ".join(passages[first : last + 1])
    return clip(reason, _REASON_CHARACTERS)


def _subject(call: ToolCall, code: list[str]) -> _Subject:
    changes = list(edits.changes(call))
    asked = "\n".join(code) or "\n".join(new for _, _, new in changes)
    nearby = {posixpath.basename(path) for path, _, _ in changes}
    nearby |= lines.identifiers("\n".join(f"{old}\n{new}" for _, old, new in changes))
    names = lines.identifiers(asked)
    return _Subject(names, nearby - names, _terms(asked))


def _request(prompt: Prompt) -> str:
    return one_line(plan.heading if (plan := plan_of(prompt)) else prompt.text)


def explain(data: bytes, author: Author) -> Explanation:
    """Explains a session's part in some code, from its snapshot."""
    numbered: list[tuple[int, Event]] = []
    with suppress(BadInput):  # what came before the damage stands
        numbered.extend(messages.numbered(snapshot.load(data).events()))
    events = [event for _, event in numbered]
    calls = {n: event for n, event in enumerate(events) if isinstance(event, ToolCall) and event.call in author.calls}
    if not calls:
        return Explanation()
    edit = max(reversed(calls), key=lambda n: author.calls[calls[n].call])
    prompts = {n: event for n, event in enumerate(events) if isinstance(event, Prompt) and not event.taken_back}
    turns = [n for n, prompt in prompts.items() if not prompt.mid_turn]
    earlier = [n for n in turns if n < edit]
    asked = earlier[-1:]
    while 0 < len(asked) <= _TURNS_BACK and len(asked) < len(earlier):
        if conclusions.length(prompts[asked[0]].text) >= _BARE_REQUEST:
            break
        asked = earlier[-len(asked) - 1 :]
    start, end = min(asked, default=0), next((n for n in turns if n > edit), len(events))
    asides = [n for n in prompts if max(asked, default=0) < n < edit]
    requests = [_request(prompts[n]) for n in dict.fromkeys([*asked[:1], *asked[-1:], *asides[-1:]])]
    request = " → ".join(clip(text, _REQUEST_CHARACTERS) for text in requests)
    subject = _subject(calls[edit], author.code)
    reason = _reason(events, start, edit, end, subject)
    names = subject.names | {name for name in subject.nearby_names if "." in name}
    return Explanation(numbered[edit][0], calls[edit].at, request, reason, frozenset(names))
