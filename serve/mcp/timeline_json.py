"""The `mem_*` tools' answers: JSON that stays valid when it is redacted and fitted to a client's limit."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

import msgspec
from pydantic import Field

from lib.dates import clock
from lib.dates.buckets import Period
from lib.formats.episode import Episode
from lib.formats.periods import SECTIONS
from lib.memory import Memory
from lib.text import clip
from recall.timeline.entries import entry
from recording.entries import payloads
from serve.mcp.declaring import MAX_CHARACTERS
from wiki.periods.stored import ShownSummary

Json = dict[str, Any]
Offset = Annotated[int, Field(ge=0, le=10**9, description="The last answer's next_offset")]
_ROOM = MAX_CHARACTERS - 2000
_MAX_INPUTS, _MAX_SOURCES = 50, 5


def _plain(value: object) -> Json:
    """Returns a value as redacted JSON data. If it is too large for an answer, its largest fields are cut short."""
    item: Json = payloads.redacted(msgspec.to_builtins(value))
    for key in sorted(item, key=lambda key: -len(payloads.dump(item[key]))):
        if len(payloads.dump(item)) <= _ROOM:
            break
        item |= {key: clip(payloads.dump(item[key]), _ROOM // 8), "truncated": True}
    return item


def dump(value: object) -> str:
    return payloads.dump(_plain(value))


def page(items: Iterable[object], offset: int, limit: int) -> tuple[list[Json], int | None]:
    """Returns as many of `items` as fit, and the next page's offset if there is one. `items` begins at `offset`."""
    taken: list[Json] = []
    used = 0
    for item in map(_plain, islice(items, limit + 1)):
        used += len(payloads.dump(item)) + 2
        if len(taken) == limit or (taken and used > _ROOM):
            return taken, offset + len(taken)
        taken.append(item)
    return taken, None


def listing(name: str, items: Iterable[object], offset: int, limit: int) -> str:
    taken, following = page(items, offset, limit)
    return payloads.dump({name: taken, "next_offset": following})


def of_entry(memory: Memory, episode: Episode, part: Period) -> Json:
    """Returns a typed entry with its payload, or any other episode with what it says about that day."""
    if episode.kind == "entry":
        at, payload = clock.iso(episode.start, memory.zone), payloads.value_of(episode)
        return {
            "id": episode.id,
            "type": episode.text("type"),
            "at": at,
            "tags": episode.items("tags"),
            "payload": payload,
        }
    told = msgspec.structs.asdict(entry(memory, episode, part))
    return {key: told.pop(key) for key in ("id", "type")} | {
        "at": told.pop("start"),
        "tags": told.pop("tags"),
        "payload": told,
    }


def of_summary(summary: ShownSummary | None) -> Json | None:
    """Returns a summary as JSON data. A month can have thousands of inputs, so only the first few are listed."""
    if summary is None:
        return None
    told = msgspec.structs.asdict(summary)
    for section in SECTIONS:
        told[section] = [{"text": line.text, "sources": line.sources[:_MAX_SOURCES]} for line in told[section]]
    return told | {"inputs": summary.inputs[:_MAX_INPUTS], "input_count": len(summary.inputs)}
