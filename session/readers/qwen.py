"""Reads Qwen Code's chats. A record has Claude Code's envelope around Gemini's parts."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from lib.places import home
from session.events import Event, Notice, Place, Transcript, Unknown
from session.readers import lines, parts, rewinds, threads, trees
from session.readers.found import Found, in_files
from session.readers.values import PartialEvent, moment, prose, string, table, tables

_FROM_CLIENT = ("<qwen:", "<system-reminder>")
_ATTACHED = "--- Content from referenced files ---"


def recognises(record: dict[str, Any]) -> bool:
    return "parentUuid" in record and ("systemPayload" in record or "parts" in table(record.get("message")))


def folder() -> Path:
    return home("QWEN_HOME", "~/.qwen")


def files() -> Iterator[Path]:
    return home("QWEN_RUNTIME_DIR", str(folder())).glob("projects/*/chats/**/*.jsonl")


def sessions(paths: list[Path]) -> Iterator[Found]:
    for path in paths:
        first = next(lines.head(path), {})
        if "parentUuid" in first and not first.get("isSidechain"):
            session = string(first.get("sessionId")) or path.stem
            subagents = sorted((path.parent.parent / "subagents" / Path(session).name).glob("agent-*.jsonl"))
            yield from in_files("qwen", path, session, subagents)


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript("qwen", found.session, found.path, partial(_session, found, unknown), unknown)


def _session(found: Found, unknown: Unknown) -> Iterator[Event]:
    def subagent(path: Path) -> Iterator[Event]:
        return threads.delegated(path.stem, _events(path, path.stem, unknown))

    gone = cache(lambda: _rewound(found.path))
    subagents = [partial(subagent, path) for path in found.subagents]
    merged = threads.merge_subagents(_events(found.path, "", unknown), subagents)
    return rewinds.marked(merged, lambda name: name.partition(":")[0] in gone())


def _rewound(path: Path) -> set[str]:
    """Returns the ids of the records that were taken back. Only a `rewind` record leaves the one before it."""
    links, last = [], ""
    for record in lines.objects(lines.read(path)):
        if name := string(record.get("uuid")):
            links.append((name, string(record.get("parentUuid")) if record.get("subtype") == "rewind" else last))
            last = name
    return trees.abandoned(links)


def _events(path: Path, subagent: str, unknown: Unknown) -> Iterator[Event]:
    at, place = float(int(path.stat().st_mtime)), ("", "")
    for number, record in enumerate(lines.objects(lines.read(path))):
        name, at = string(record.get("uuid")), moment(record.get("timestamp"), at)
        if not name or record.get("type") not in ("user", "assistant", "tool_result", "system"):
            unknown.add((subagent, number))
        elif not record.get("forkedFrom"):
            here = string(record.get("cwd")), string(record.get("gitBranch"))
            if here[0] and here != place:
                place = here
                yield Place(id=f"{name}@", at=at, cwd=place[0], branch=place[1])
            yield from parts.completed(_parts(record, place[0]), name, at)


def _parts(record: dict[str, Any], cwd: str) -> Iterable[PartialEvent]:
    content, subtype = tables(table(record.get("message")).get("parts")), record.get("subtype")
    if record["type"] != "user":
        return parts.gemini(content, cwd, string(record.get("model"))) if record["type"] != "system" else []
    typed = prose([part for part in content if not string(part.get("text")).lstrip().startswith(_FROM_CLIENT)])
    text = string(table(record.get("systemPayload")).get("displayText")) or typed.partition(_ATTACHED)[0]
    if subtype not in (None, "mid_turn_user_message"):
        return [(Notice, {"text": text})]
    return [parts.prompt(text or "[file]" * any("inlineData" in part for part in content), mid_turn=bool(subtype))]
