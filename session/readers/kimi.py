"""Reads Kimi Code's sessions. Each is a folder with one log for the main agent, and one for each subagent."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from lib.places import home
from lib.text import fingerprint
from session.events import Event, Notice, Place, Transcript, Unknown
from session.readers import lines, parts, rewinds, threads
from session.readers.found import Found, in_files
from session.readers.values import PartialEvent, moment, prose, string, table

Record = dict[str, Any]

_PROMPTS = ("turn.prompt", "turn.steer")
"""Other records repeat a prompt, together with the client's reminders."""


def recognises(record: Record) -> bool:
    return record.get("type") == "metadata" and record.keys() >= {"protocol_version", "created_at"}


def folder() -> Path:
    return home("KIMI_CODE_HOME", "~/.kimi-code")


def files() -> Iterator[Path]:
    return folder().glob("sessions/*/*/agents/main/wire.jsonl")


def sessions(paths: list[Path]) -> Iterator[Found]:
    for path in paths:
        agents = path.parent.parent
        if agents.name != "agents":  # it was copied out of its folder, which had the session's id
            yield from in_files("kimi", path, fingerprint(str(next(lines.head(path), {}).get("created_at"))))
        elif path.parent.name == "main":
            subagents = sorted(set(agents.glob("*/wire.jsonl")) - {path})
            yield from in_files("kimi", path, agents.parent.name.removeprefix("session_"), subagents)


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript("kimi", found.session, found.path, partial(_session, found, unknown), unknown)


def _session(found: Found, unknown: Unknown) -> Iterator[Event]:
    state = lines.document(found.path.parent.parent.parent / "state.json")
    disclosed = (table(record.get("environmentDisclosure")).get("cwd") for record in islice(lines.head(found.path), 10))
    if cwd := string(state.get("cwd") or state.get("workDir") or next(filter(None, disclosed), "")):
        yield Place(id=f"{found.session}@", at=moment(state.get("createdAt"), found.modified), cwd=cwd)

    def subagent(path: Path) -> Iterator[Event]:
        name = f"{path.parent.name}-{fingerprint(found.session)[:8]}"
        return threads.delegated(name, _events(path, name, cwd, unknown, set()))

    gone: set[str] = set()
    main = list(_events(found.path, "", cwd, unknown, gone))
    merged = threads.merge_subagents(iter(main), [partial(subagent, path) for path in found.subagents])
    yield from rewinds.marked(merged, gone.__contains__)


def _events(path: Path, subagent: str, cwd: str, unknown: Unknown, gone: set[str]) -> Iterator[Event]:
    """Returns a log's events without those that a fork copied. The ids of undone ones are added to `gone`."""
    events: list[Event] = []
    starts: list[int] = []  # the position of each prompt that can be undone
    at, model = float(int(path.stat().st_mtime)), ""
    for number, record in enumerate(lines.objects(lines.read(path))):
        kind, at = string(record.get("type")), moment(record.get("time"), at)
        if not kind:
            unknown.add((subagent, number))
        elif kind == "forked":
            events, starts = [], []
        elif kind == "llm.request":
            model = string(record.get("model"))
        elif kind == "context.undo" and starts and isinstance(count := record.get("count"), int) and count > 0:
            gone.update(event.id for event in events[starts[-count:][0] :])
            del starts[-count:]
        elif own := list(_parts(record, subagent, cwd, model)):
            origin, step = table(record.get("origin")), table(record.get("event"))
            if kind in _PROMPTS and _is_typed(origin) and not origin.get("inTurn"):
                starts.append(len(events))
            mark = string(step.get("uuid") or step.get("toolCallId")) or prose(record.get("input"))
            events += parts.completed(own, fingerprint("kimi", subagent, string(step.get("type")), str(at), mark), at)
    return iter(events)


def _is_typed(origin: Record) -> bool:
    return origin.get("kind", "user") == "user" or origin.get("trigger") == "user-slash"


def _parts(record: Record, subagent: str, cwd: str, model: str) -> Iterable[PartialEvent]:
    step, origin = table(record.get("event")), table(record.get("origin"))
    call = subagent + string(step.get("toolCallId"))  # each agent counts its calls from 0
    match step.get("type") if record["type"] == "context.append_loop_event" else record["type"]:
        case "turn.prompt" | "turn.steer" if _is_typed(origin):
            skill = string(origin.get("skillName"))
            text = f"/{skill} {string(origin.get('skillArgs'))}" if skill else prose(record.get("input"))
            return [parts.prompt(text, mid_turn=record["type"] == "turn.steer")]
        case "turn.prompt" | "turn.steer" if not subagent:
            return [(Notice, {"text": prose(record.get("input"))})]
        case "turn.cancel":
            return [(Notice, {"text": threads.INTERRUPTED})]
        case "content.part":
            return parts.anthropic([step.get("part")], cwd, model)
        case "tool.call":
            return [parts.call(call, step.get("name"), step.get("args"), cwd)]
        case "tool.result":
            result = table(step.get("result"))
            text, failed = prose(result.get("output")), bool(result.get("isError"))
            return [parts.result(call, text, failed=failed, refused=failed and "user rejected" in text[:200])]
    return []
