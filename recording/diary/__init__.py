"""A diary entry, which has a mood, and a title only if it comes from a note that has one."""

from collections.abc import Iterable

from lib.formats import user_notes
from lib.memory import Memory
from lib.text import nfc, one_line
from recording import records


def diary_record(
    memory: Memory,
    body: str,
    *,
    title: str = "",
    people: Iterable[str] = (),
    mood: str = "",
    tags: Iterable[str] = (),
    date: str = "",
) -> records.Record:
    body = records.checked_body(body)
    now = records.now(memory)
    when, dates = records.dated(memory, date, now)
    meta = {**dates, "mood": one_line(nfc(mood)) or None, **records.fresh(now), "tags": records.listed(tags)}
    meta |= {key: value for key, value in (("title", title), ("participants", list(people))) if value}
    return records.new("diary", when, title or user_notes.prose(body).lstrip().partition("\n")[0], meta, body)
