"""What minutes, diary entries, web pages and typed entries share: their checks, their names and their saving."""

import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from lib import long_text
from lib.dates import clock
from lib.errors import BadInput, Problem
from lib.files import write_atomic
from lib.formats import front_matter, layout
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.store import saving
from lib.text import clean, nfc, split_list
from recording.user_text import MAX_BODY_BYTES, plain

MAX_DETAIL_BYTES = 64 * 2**10
CANNOT_WRITE = 3
"""The exit status when neither staging nor `--out` can be written."""


class Saved(NamedTuple):
    id: str
    path: str
    """In the store; empty for a file that was written elsewhere."""
    file: Path
    """Where it can be opened now."""
    staged: bool
    is_in_future: bool = False


class Record(NamedTuple):
    id: str
    path: str
    meta: Mapping[str, object]
    body: str


def new(kind: str, when: datetime, words: str, meta: Mapping[str, object], body: str) -> Record:
    """Returns a new record whose file is named after `words`.

    The name is redacted, since names are listed everywhere.
    """
    episode_id = layout.new_id()
    path = layout.record_path(kind, when, redact(words[:1000]), episode_id)
    return Record(episode_id, path, {"kind": kind, **meta}, body)


def now(memory: Memory) -> datetime:
    return clock.local(time.time(), memory.zone)


def fresh(at: datetime) -> dict[str, object]:
    """Returns the front matter that every new record has."""
    return {"created_at": at, "updated_at": at, "status": "active", "supersedes": None}


def dated(memory: Memory, date: str, saved_at: datetime) -> tuple[datetime, dict[str, object]]:
    """Returns when a record is filed, and the front matter that says so.

    A date without a time claims no time of day.
    """
    if not date.strip():
        return saved_at, {"date": saved_at.date()}
    when = clock.local(clock.parse_moment(date, memory.zone), memory.zone)
    if clock.has_time(date):
        return when, {"date": when.date(), "occurred_at": when}
    return datetime.combine(when.date(), saved_at.timetz()), {"date": when.date()}


def listed(items: Iterable[str]) -> list[str]:
    """Flattens items, each of which may itself be a list typed with commas."""
    return split_list(",".join(items))


def checked_body(text: str) -> str:
    body = plain(clean(text))
    if not body.strip():
        raise BadInput("The body is empty; give the text to be saved.")
    if len(body.encode()) > MAX_BODY_BYTES:
        raise BadInput(f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB; save it in parts.")
    return body


def save(memory: Memory, record: Record, out: Path | None = None) -> Saved:
    """Saves a record; it is durable once this returns.

    `out` chooses the file, which is an episode only inside the store.
    """
    if out:
        out = out.expanduser().absolute()
        if not out.is_relative_to(memory.root):
            return _export(record, out)
        record = _placed(memory, record, out)
    stage(memory, record)
    file = saving.hand_over(memory, record.path)
    is_in_future = str(record.meta.get("date") or record.meta.get("occurred_at") or "")[:10] > str(now(memory).date())
    return Saved(record.id, record.path, file, file != memory.root / record.path, is_in_future)


def stage(memory: Memory, record: Record) -> None:
    """Makes a record durable on this machine, for the worker to publish."""
    _check_details(record)
    try:
        saving.save_episode(memory, record.path, {**record.meta, "id": record.id}, record.body)
    except OSError as error:
        message = f"Nothing was saved, as {error.filename or memory.staging} cannot be written: {error.strerror}"
        raise Problem(f"{message}; check its space and rights.", CANNOT_WRITE) from None


def _check_details(record: Record) -> None:
    if len(front_matter.dump(record.meta, "")) > MAX_DETAIL_BYTES:
        raise BadInput(f"The title, tags and other details exceed {MAX_DETAIL_BYTES // 2**10} KiB; shorten them.")


def tell_unread(source: str, body: str, tell: Callable[[str], None]) -> None:
    if unread := long_text.unread_characters(body):
        tell(f"{source} is saved whole, but is too long for a model to read its last {unread:,} characters.")


def _placed(memory: Memory, record: Record, out: Path) -> Record:
    """Returns the record with `out` as its path in the store. An episode that is already there gains a revision."""
    path = nfc(out.relative_to(memory.root).as_posix())
    is_markdown = layout.area(path) == "episode" and path.lower().endswith(".md")
    if not is_markdown or layout.revision(path) or "__staged" in path or not path.isprintable():
        raise BadInput(f"{out} cannot be an episode; in the store, --out must name a .md file under raw/.")
    present = memory.episodes.at(path)
    return record._replace(path=path, id=present.id if present else record.id)


def _export(record: Record, out: Path) -> Saved:
    _check_details(record)
    try:
        if out.exists() and not out.is_file():
            raise BadInput(f"{out} is not an ordinary file; give --out a file's name.")
        write_atomic(out.resolve(), front_matter.dump({**record.meta, "id": record.id}, record.body))
    except OSError as error:
        raise Problem(f"{out} cannot be written: {error.strerror}; choose another --out.", CANNOT_WRITE) from None
    return Saved(record.id, "", out, staged=False)
