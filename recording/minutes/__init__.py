"""Minutes of a meeting."""

from collections.abc import Iterable

from lib.errors import BadInput
from lib.memory import Memory
from lib.text import nfc, one_line, split_names
from recording import records


def minutes_record(
    memory: Memory,
    title: str,
    body: str,
    *,
    participants: Iterable[str] = (),
    present: Iterable[str] = (),
    tags: Iterable[str] = (),
    related_session: str = "",
    project: str = "",
    date: str = "",
) -> records.Record:
    """Returns new minutes. `participants` are lists as typed, and `present` are single names, such as the speakers."""
    if not (title := one_line(nfc(title))):
        raise BadInput("The title is empty; give the meeting one with --title.")
    now = records.now(memory)
    when, dates = records.dated(memory, date, now)
    meta = {
        "title": title,
        **dates,
        **records.fresh(now),
        "related_session": one_line(related_session) or None,
        "participants": list(
            dict.fromkeys([*(name for typed in participants for name in split_names(typed)), *present])
        ),
        "tags": records.listed(tags),
        **({"project": project} if project else {}),
    }
    return records.new("minutes", when, title, meta, records.checked_body(body))
