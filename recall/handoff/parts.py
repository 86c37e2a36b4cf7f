"""Collects the parts of a handoff from a session's events and, where it has one, its summary."""

import re
from contextlib import suppress
from itertools import pairwise

import msgspec

from lib import excerpts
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
from session.events import Event, Notice, Place, Prompt, Reply, ToolCall, plan_of

_CORRECTION = re.compile(
    r"\b(?:don'?t|do not|never|always|instead|rather|must|should(?:n't)?|not|no|stop|only|wrong|revert|keep"
    r"|make sure)\b|ないで|ではなく|じゃなく|やめて|必ず|禁止|違う|不要|别|不能|必须|而不是|改成",
    re.IGNORECASE,
)
_SHORTEST_INSTRUCTION = 25
"""In bytes. Anything shorter, such as "yes, commit", means little without the question that it answers."""
_MOST_HANDOFFS = 5
_LONGEST_TEXT = 2400
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_MARKUP = re.compile(r"^#+ |^[ \t|:-]+$", re.MULTILINE)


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
    plan: str
    instructions: list[str]
    decisions: list[str]
    done: list[str]
    commits: list[str]
    failed: list[str]
    files: list[File]
    checks: list[Check]
    next: list[str]


def is_correction(text: str) -> bool:
    return bool(_CORRECTION.search(text[:100]))


def shortened(text: str, limit: int, tail: int = 0) -> str:
    """Cuts a line between words, where it has any. About `tail` characters of its end are kept."""
    if len(text) <= limit:
        return text
    end = re.sub(r"^\S{0,20} ", "", text[-tail:]) if tail else ""
    return f"{re.sub(r' [^ ]{0,20}$', '', text[: limit - tail - 3])} … {end}".rstrip()


def _short(text: str, limit: int = _LONGEST_TEXT) -> str:
    """Returns a text on one line. A long one loses its code blocks, and then its middle."""
    plain = _MARKUP.sub("", _CODE_BLOCK.sub("[code]", text) if len(text) > limit // 2 else text)
    plain = "\n".join(map(excerpts.words, plain.split("\n")))
    return shortened(one_line(plain) or one_line(text), limit, limit // 4)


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


def _ending(events: list[Event], turns: list[Exchange], is_first: bool) -> list[str]:
    """Says where the work stopped: in the middle of a request, or with a reply."""
    main = [event for event in events if not event.subagent and not isinstance(event, Place)]
    last = next((event for event in reversed(main) if isinstance(event, Prompt | Reply | ToolCall)), None)
    request = next((event.text for event in reversed(main) if isinstance(event, Prompt)), "")
    if not last or not turns:
        return []
    if isinstance(last, Prompt) and request.startswith(("/", "!")) and len(turns) > 1:  # such as /exit
        return _ending(events[: events.index(last)], turns[:-1], is_first)
    asked = [_short(request)] if request and REFERENCE not in request else []
    if isinstance(last, Reply):
        said = [f"The agent's last reply: {_short(last.text)}"] if last.text != REFERENCE else []
        return [*(f"The last request: {text}" for text in asked if not is_first), *said]
    lines = [f"Not finished, so start here: {text}" for text in asked]
    if reply := next((event.text for event in reversed(main) if isinstance(event, Reply)), ""):
        lines.append(f"The agent's last words: {_short(reply)}")
    if isinstance(main[-1], Notice):
        lines.append(f"It stopped with: {_short(main[-1].text, 120)}")
    return lines


def _results(events: list[Event], turns: list[Exchange]) -> list[str]:
    """Returns what came of the main turn and of those that changed something, except for the session's last reply."""
    steps = [one for one in events if isinstance(one, Prompt | Reply | ToolCall) and not one.subagent]
    announcements = {
        one.text
        for one, following in pairwise(steps)
        if isinstance(one, Reply) and isinstance(following, ToolCall) and conclusions.length(one.text) < 300
    }
    left_out = {"", *announcements, *(one.text for one in steps[-1:] if isinstance(one, Reply))}
    main = conclusions.main_exchange(turns)
    return [_short(one.outcome) for one in turns if one.outcome not in left_out and (one.edits or one is main)]


def _plan(events: list[Event], goal: str) -> str:
    """Returns the latest plan that was proposed or approved, unless it is the goal."""
    plan = next((plan for event in reversed(events) if not event.subagent and (plan := plan_of(event))), None)
    return _short(plan.text) if plan and plan.text != goal else ""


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

    later = [turn for turn in turns if not parts or turn.at > parts[-1].end]
    tasks = [
        f"Not ticked off on its task list: {clip(text, 150)}"
        for text, status in actions.tasks.values()
        if status in ("pending", "in_progress")
    ]
    threads = [f"Open: {text}" for kind, text in standing.values() if kind == "thread"]
    overview = parts[-1].summary.overview if parts else "" if events or not episode else _short(episode.body)
    handoff = Handoff(
        id=work.id,
        title=episode.title if episode else shortened(_short(said[0] if said else ""), 60),
        agent=work.agent,
        branch="" if work.branch in ("HEAD", "unknown") else work.branch,
        ended_at=clock.iso(work.end, memory.zone),
        other_machine=is_elsewhere,
        resume=resuming.command(episode) if episode else "",
        goal=_short(said[0]) if said else "",
        overview=overview,
        plan=_plan(events, said[0] if said else ""),
        instructions=list(dict.fromkeys(_short(text) for text in said[1:] if text != requests[-1])),
        decisions=[one.what + f" Reason: {one.reason}" * bool(one.reason) for one in holding],
        done=[*(text for part in parts for text in part.summary.done), *_results(events, later)],
        commits=[f"{sha[:9]} {clip(subject, 80)}" for sha, subject in actions.commits.items()],
        failed=[
            *(f"Decided, then dropped: {one.what}" for one in decided if one not in holding),
            *(f"`{command}`: {error}" for command, error in actions.failures.items()),
        ],
        files=list(actions.files.values()),
        checks=list(actions.checks.values())[-3:],
        next=[*_ending(events, turns, is_first=len(requests) == 1), *tasks, *threads],
    )
    return msgspec.convert(_redacted(msgspec.to_builtins(handoff)), Handoff)


def _redacted(value: object) -> object:
    """Redacts every text. The events are redacted already, but a title or a summary may be older than today's rules."""
    if isinstance(value, dict):
        return {key: part if key in ("id", "resume") else _redacted(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_redacted(part) for part in value]
    return redact(value) if isinstance(value, str) else value
