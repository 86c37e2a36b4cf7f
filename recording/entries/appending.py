"""Adds an entry to a type."""

import time
from collections.abc import Iterable
from datetime import datetime

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import layout
from lib.formats.kinds import ENTRY
from lib.memory import Memory
from lib.text import nfc, one_line, slug
from recording import records
from recording.entries import payloads
from recording.entries.series import cutoff, own_type
from recording.user_text import plain


def append(memory: Memory, name: str, payload: str, *, tags: Iterable[str] = (), at: str = "") -> records.Saved:
    """Saves an entry. `payload` is JSON text (`payloads.dump` makes it from a value), and each tag is `key=value`."""
    kind = own_type(memory, name, "appended to")
    text = plain(payload).strip(" \t\n")
    if not text:
        raise BadInput("The payload is empty; give JSON as an argument or on standard input.")
    value = payloads.parse(text)
    if kind.schema is not None:
        from recording.entries import schemas

        schemas.validate(kind.schema, value, kind.name)
    moment = clock.parse_moment(at, memory.zone) if at.strip() else time.time()
    if moment < cutoff(kind):
        raise BadInput(f"{kind.name} keeps entries for {kind.retention_days} days, and {at} is older; check the time.")
    when = datetime.fromtimestamp(moment, memory.zone)
    safe = payloads.redacted(value)
    pairs = list(dict.fromkeys(map(_tag, tags)))
    meta = {
        "kind": ENTRY,
        "type": kind.name,
        "title": payloads.title(safe),
        "occurred_at": when.isoformat(),  # with its fraction, so that entries of one second keep their order
        **records.fresh(records.now(memory)),
        "tags": [f"{key}={value}" for key, value in pairs],
    }
    if project := dict(pairs).get("project"):
        meta["project"] = project
    # A tool may file thousands under one time, so the name holds the whole id.
    entry_id = layout.new_id()
    path = layout.record_path(ENTRY, when, f"{slug(kind.name, '', limit=32)} {entry_id[6:]}", entry_id)
    return records.save(memory, records.Record(entry_id, path, meta, payloads.body(safe, text)))


def _tag(text: str) -> tuple[str, str]:
    key, _, value = map(str.strip, one_line(nfc(text)).partition("=" if "=" in text else "＝"))
    if not key or not value:
        raise BadInput(f"The tag {text!r} is not a pair; write it as key=value.")
    return key, value
