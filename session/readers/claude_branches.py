"""Finds the branches of a Claude Code session that a rewind left behind.

Each record names its parent. After a rewind, the next prompt descends from an earlier turn than the last.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from session.readers import claude_wording as wording
from session.readers import lines
from session.readers.claude_records import without_second_result
from session.readers.values import prose, table

_ROOT = ""


class _Link(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | msgspec.UnsetType | None = msgspec.UNSET
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    message: msgspec.Raw = msgspec.Raw(b"{}")
    episodic: Any = None


_DECODER = msgspec.json.Decoder(_Link)


def abandoned(source: Iterable[bytes]) -> set[str]:
    """Returns the ids of the records in turns that were taken back."""
    turn_of: dict[str | msgspec.UnsetType | None, str] = {}
    earlier: dict[str, str] = {}  # the turn that each turn follows
    gone: set[str] = set()
    last, is_linked = _ROOT, False
    for _, _, link in lines.decoded(_DECODER, source, without_second_result):
        if not link or not link.uuid or link.is_sidechain or link.uuid in turn_of:
            continue
        if link.episodic:  # a snapshot, which holds its own marks
            break
        # Compaction starts a new chain, and a parent may be missing. Neither takes anything back.
        turn = turn_of.get(link.parent_uuid, last)
        if _is_prompt(link):
            if link.parent_uuid is None and is_linked:
                turn = _ROOT
            if turn in gone:  # the session is open in two windows, and both branches go on
                gone.difference_update(_lineage(turn, earlier))
            elif turn != last:
                gone |= set(_lineage(last, earlier)) - set(_lineage(turn, earlier))
            earlier[link.uuid] = turn
            turn = last = link.uuid
        is_linked = is_linked or link.parent_uuid in earlier
        turn_of[link.uuid] = turn
    return {str(record) for record, turn in turn_of.items() if turn in gone}


def _lineage(turn: str, earlier: dict[str, str]) -> Iterator[str]:
    while turn != _ROOT:
        yield turn
        turn = earlier[turn]


def _is_prompt(link: _Link) -> bool:
    if link.type != "user" or link.is_meta or link.is_compact_summary or b'"tool_use_id"' in bytes(link.message):
        return False
    text = prose(table(lines.decode(lines.ANY, link.message)).get("content"))
    return wording.classify(text)[0] in ("prompt", "command", "shell")
