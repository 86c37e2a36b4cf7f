"""A diary entry, which has a mood and no title."""

from collections.abc import Iterable
from pathlib import Path

from lib.memory import Memory
from lib.text import nfc, one_line
from recording import records


def save_diary(
    memory: Memory, body: str, *, mood: str = "", tags: Iterable[str] = (), date: str = "", out: Path | None = None
) -> records.Saved:
    body = records.checked_body(body)
    now = records.now(memory)
    when, dates = records.dated(memory, date, now)
    meta = {**dates, "mood": one_line(nfc(mood)) or None, **records.fresh(now), "tags": records.listed(tags)}
    first_line = body.lstrip().partition("\n")[0]
    return records.save(memory, records.new("diary", when, first_line, meta, body), out)
