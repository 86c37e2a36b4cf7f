"""Minutes of a meeting."""

import re
from collections.abc import Iterable
from pathlib import Path

from lib.errors import BadInput
from lib.memory import Memory
from lib.text import nfc, one_line, split_list
from recording import records


def save_minutes(
    memory: Memory,
    title: str,
    body: str,
    *,
    participants: Iterable[str] = (),
    tags: Iterable[str] = (),
    related_session: str = "",
    date: str = "",
    out: Path | None = None,
) -> records.Saved:
    if not (title := one_line(nfc(title))):
        raise BadInput("The title is empty; give the meeting one with --title.")
    now = records.now(memory)
    when, dates = records.dated(memory, date, now)
    meta = {
        "title": title,
        **dates,
        **records.fresh(now),
        "related_session": one_line(related_session) or None,
        "participants": _names(participants),
        "tags": records.listed(tags),
    }
    return records.save(memory, records.new("minutes", when, title, meta, records.checked_body(body)), out)


def _names(lists: Iterable[str]) -> list[str]:
    """A list pasted from a calendar has semicolons or lines, and then a comma is part of a name: `Whitlock, Dana`."""
    names: list[str] = []
    for typed in lists:
        parts = [name for part in re.split("[;；\n]", typed) if (name := one_line(nfc(part)))]
        names += parts if len(parts) > 1 else split_list("".join(parts))
    return list(dict.fromkeys(names))
