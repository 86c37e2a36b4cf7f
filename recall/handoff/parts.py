"""Collects the parts of a handoff from a session's events and, where it has one, its summary."""

import re
from contextlib import suppress

import msgspec

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import segments
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.text import clip, one_line
from recall.handoff import finding
from recall.handoff.actions import Actions, Check, File
from recall.handoff.finding import Work
from session import conclusions, resuming
from session.capture.own_traffic import HANDED_OVER, REFERENCE
from session.conclusions import Exchange
from session.events import Event, Notice, Place, Prompt, Reply, ToolCall

_CORRECTION = re.compile(
    r"\b(?:don'?t|do not|never|always|instead|rather|must|should(?:n't)?|not|no|stop|only|wrong|revert|keep"
    r"|make sure)\b|ないで|ではなく|じゃなく|やめて|必ず|禁止|違う|不要|别|不能|必须|而不是|改成",
    re.IGNORECASE,
)
_SHORTEST_INSTRUCTION = 25
"""In bytes. Anything shorter, such as "yes, commit", means little without the question that it answers."""
_MOST_HANDOFFS = 5
_MARKUP = re.compile(r"(?s:```.*?(?:```|\Z))|\*\*|^#+ |^[ \t|:-]+$", re.MULTILINE)


class Handoff(msgspec.Struct, kw_only=True):
    """The keys of `--format json`. Lists run from the earliest to the latest."""

    id: str
    title: str
    agent: str
    branch: str
    ended_at: str
    other_machine: bool
    resume: str
    goal: str
    overview: str
    instructions: list[str]
    decisions: list[str]
    done: list[str]
    commits: list[str]
    failed: list[str]
    files: list[File]
    checks: list[Check]
    next: list[str]


def is_correction(text: str) -> bool:
    return bool(_CORRECTION.search(text))


def _short(text: str, limit: int, tail: int = 0) -> str:
    """Returns a text on one line, without code blocks if it is long. `tail` characters of its end are kept."""
    line = one_line(_MARKUP.sub("", text) if len(text) > limit else text) or one_line(text)
    if tail and len(line) > limit:
        return f"{clip(line, limit - tail)} {line[-tail:]}"
    return clip(line, limit)


def _says_something(request: str) -> bool:
    is_long = conclusions.length(request) >= _SHORTEST_INSTRUCTION
    return REFERENCE not in request and not request.startswith("!") and (is_long or is_correction(request))


def _requests(memory: Memory, work: Work, depth: int = _MOST_HANDOFFS) -> list[str]:
    """Returns what the user asked, beginning with the session that was handed to this one, if there is any."""
    own = [event.text for event in work.events if isinstance(event, Prompt)]
    if depth and own and (earlier := HANDED_OVER.search(own[0])):
        with suppress(BadInput):  # forgotten since
            return [*_requests(memory, finding.named(memory, earlier[1]), depth - 1), *own]
    return own


def _ending(events: list[Event], turns: list[Exchange]) -> list[str]:
    """Says where the work stopped: in the middle of a request, or with a reply."""
    main = [event for event in events if not event.subagent and not isinstance(event, Place)]
    last = next((event for event in reversed(main) if isinstance(event, Prompt | Reply | ToolCall)), None)
    request = next((event.text for event in reversed(main) if isinstance(event, Prompt)), "")
    if not last or not turns:
        return []
    if isinstance(last, Prompt) and request.startswith(("/", "!")) and len(turns) > 1:  # such as /exit
        return _ending(events[: events.index(last)], turns[:-1])
    asked = [_short(request, 350, 100)] if request and REFERENCE not in request else []
    if isinstance(last, Reply):
        said = [f"The agent's last reply: {_short(last.text, 550, 300)}"] if last.text != REFERENCE else []
        return [*(f"The last request: {text}" for text in asked), *said]
    lines = [f"Not finished, so start here: {text}" for text in asked]
    if reply := next((event.text for event in reversed(main) if isinstance(event, Reply)), ""):
        lines.append(f"The agent's last words: {_short(reply, 400, 250)}")
    if isinstance(main[-1], Notice):
        lines.append(f"It stopped with: {_short(main[-1].text, 120)}")
    return lines


def _results(turns: list[Exchange]) -> list[str]:
    """Returns what came of the turns that changed something, and of the main one."""
    main = conclusions.main_exchange(turns)
    return [
        _short(one.outcome, 450 if one is main else 220) for one in turns if one.outcome and (one.edits or one is main)
    ]


def collect(memory: Memory, work: Work) -> Handoff:
    episode, events = work.episode, work.events
    parts = segments.of(memory.db, episode) if episode else []
    standing = segments.left_standing(parts)
    decided = [one for part in parts for one in part.summary.decisions]
    holding = [one for one in decided if segments.item_id("decision", one.what) in standing]
    turns = list(conclusions.exchanges(events))
    requests = _requests(memory, work)
    said = [text for text in requests if _says_something(text)] or requests[:1]
    is_elsewhere = bool(episode and episode.host not in ("", memory.host))

    actions = Actions(next((event.cwd for event in events if isinstance(event, Place)), ""))
    actions.read(events)
    if events and not is_elsewhere:
        actions.ask_git(since=next((event.at for event in events if event.at > 0), 0))

    ending = _ending(events, turns)
    later = [turn for turn in turns if not parts or turn.at > parts[-1].end]
    if (
        later
        and isinstance(events[-1], Reply)
        and len(later[-1].outcome) < 550
        and later[-1].outcome == events[-1].text
    ):
        later.pop()  # the ending has all of it
    tasks = [
        f"To do: {clip(text, 150)}" for text, status in actions.tasks.values() if status in ("pending", "in_progress")
    ]
    threads = [f"Open: {text}" for kind, text in standing.values() if kind == "thread"]
    overview = parts[-1].summary.overview if parts else "" if events or not episode else _short(episode.body, 2500)
    handoff = Handoff(
        id=work.id,
        title=episode.title if episode else _short(said[0] if said else "", 60),
        agent=work.agent,
        branch=work.branch,
        ended_at=clock.iso(work.end, memory.zone),
        other_machine=is_elsewhere,
        resume=resuming.command(episode) if episode else "",
        goal=_short(said[0], 700) if said else "",
        overview=overview,
        instructions=list(dict.fromkeys(_short(text, 260, 80) for text in said[1:] if text != requests[-1])),
        decisions=[one.what + f" Reason: {one.reason}" * bool(one.reason) for one in holding],
        done=[*(text for part in parts for text in part.summary.done), *_results(later)],
        commits=[f"{sha[:9]} {clip(subject, 80)}" for sha, subject in actions.commits.items()],
        failed=[
            *(f"Decided, then dropped: {one.what}" for one in decided if one not in holding),
            *(f"`{command}`: {error}" for command, error in actions.failures.items()),
        ],
        files=list(actions.files.values()),
        checks=list(actions.checks.values())[-3:],
        next=[
            *(ending[len(requests) == 1 and ending[0].startswith("The last request") :] if ending else []),
            *tasks,
            *threads,
        ],
    )
    return msgspec.convert(_redacted(msgspec.to_builtins(handoff)), Handoff)


def _redacted(value: object) -> object:
    """Redacts every text. The events are redacted already, but a title or a summary may be older than today's rules."""
    if isinstance(value, dict):
        return {key: part if key in ("id", "resume") else _redacted(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_redacted(part) for part in value]
    return redact(value) if isinstance(value, str) else value
