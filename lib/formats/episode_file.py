"""Reads an episode from its file, filling in what version 3 or a user left out."""

import re
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from lib import encoding
from lib.dates import clock
from lib.errors import BadInput
from lib.formats import front_matter, layout, user_notes
from lib.formats.episode import Episode, items_of, text_of
from lib.text import clip, fingerprint, nfc, one_line, split_names

_DATED_PATH = re.compile(r"(\d{4}-\d\d-\d\d)(?:/(\d\d)(\d\d)(\d\d)_)?")
_TIME_ORDERED_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-7", re.IGNORECASE)
_START_KEYS = ("started_at", "occurred_at", "fetched_at", "created_at")
_WRITTEN_BY_PROGRAMS = ("raw/session/", "raw/activity/", "raw/entry/", "raw/web/")
"""These folders hold only UTF-8."""
_LONGEST_DATE = 80
_LATEST = 2**37

Spans = tuple[tuple[float, float], ...]


def _id(path: str, kind: str, meta: dict[str, Any]) -> str:
    if re.fullmatch(r"[\da-f]{16}", given := text_of(meta, "id")):
        return given
    if kind == "session" and (session := text_of(meta, "session_id")):
        # Version 3 named no agent, but only Codex's ids are time-ordered.
        agent = text_of(meta, "agent") or ("codex" if _TIME_ORDERED_UUID.match(session) else "claude")
        return layout.session_id(agent, session)
    return fingerprint(layout.plain(path))


def _as_meant(typed: dict[str, Any]) -> dict[str, Any]:
    """Normalizes typed front matter: the case of its keys, and its lists of participants and tags."""
    meta = {key.lower() if key.istitle() or key.isupper() else key: value for key, value in typed.items()}
    for key in ("participants", "tags"):
        value = meta.get(key)
        if (items := user_notes.texts(split_names(value) if isinstance(value, str) else value)) != items_of(meta, key):
            meta[key] = items
    return meta


def _parsed(text: str, key: str, zone: tzinfo) -> float:
    try:
        return clock.parse_moment(clip(text, _LONGEST_DATE), zone)
    except BadInput as error:
        raise BadInput(f"in `{key}`: {str(error).rstrip('.')}") from None


def _moment(meta: dict[str, Any], key: str, zone: tzinfo) -> float | None:
    text = " ".join(user_notes.texts(meta.get(key)))
    return None if text.lower() in ("", "unknown") or clock.is_relative(text) else _parsed(text, key, zone)


def _start(path: str, meta: dict[str, Any], zone: tzinfo, modified: float) -> float:
    start = next((moment for key in _START_KEYS if (moment := _moment(meta, key, zone)) is not None), None)
    if start is None and (dated := _DATED_PATH.search(path)):
        for name in (dated[1], f"{dated[1]}T{dated[2] or '00'}:{dated[3] or '00'}:{dated[4] or '00'}"):
            with suppress(BadInput):  # six digits need not be a time
                start = clock.parse_moment(name, zone)
    date = _moment(meta, "date", zone)
    if date is None:
        return modified if start is None else start
    same_day = start is not None and clock.day(start, zone) == clock.day(date, zone)
    return start if start is not None and same_day and not clock.has_time(text_of(meta, "date")) else date


def times(path: str, meta: dict[str, Any], zone: tzinfo, modified: float) -> tuple[float, float, Spans]:
    """Returns the start, the end and the stretches of work. `modified` dates a file that has no other date."""
    start = _start(path, meta, zone, float(min(max(modified, 0), _LATEST) // 2 * 2))  # mounts round it differently
    end = max(start, _moment(meta, "ended_at", zone) or start)
    pairs = (item.partition("/") for item in items_of(meta, "worked"))
    spans = tuple((_parsed(a, "worked", zone), _parsed(b or a, "worked", zone)) for a, _, b in pairs)
    return start, end, spans or ((start, end),)


def _with_note_details(path: str, meta: dict[str, Any], body: str) -> dict[str, Any]:
    """Fills in what a note from another program gives in its own way. A template's placeholders are dropped."""
    meta = {key: value for key, value in meta.items() if not user_notes.is_unfilled(text_of(meta, key))}
    details = user_notes.details(path, meta, body)
    if any(meta.get(key) for key in _START_KEYS):
        details.pop("date", None)
    return meta | {key: value for key, value in details.items() if not meta.get(key)}


def _parse_text(path: str, data: bytes) -> tuple[dict[str, Any], str]:
    """Returns the front matter and the body."""
    if path.startswith(_WRITTEN_BY_PROGRAMS) or len(data) > front_matter.MAX_FILE_BYTES:
        return front_matter.parse(data)
    taken = encoding.detect(data)
    meta, body = front_matter.parse(data, taken)
    meta.pop("read_as", None)
    return (meta if taken in encoding.UTF_8 else meta | {"read_as": taken}), body


def parse(path: str, data: bytes, zone: tzinfo, modified: float = 0.0) -> Episode:
    """Returns the episode in a file. Raises BadInput with a clause that says why the file cannot be read."""
    meta, body = _parse_text(path, data)
    meta = _as_meant(meta)
    folders = path.split("/")[1:-1]
    kind = (text_of(meta, "kind") or (folders[0] if folders else "note")).lower()
    if not meta and not body.strip():
        raise BadInput("it is empty")
    name = clip(one_line(path.rpartition("/")[2]), 60)
    # Stored model answers are named after the fingerprint, so it does not follow the better titles found below.
    plain_title = one_line(text_of(meta, "title")) or user_notes.first_words(body) or name
    if kind != "session" and not (meta.get("kind") and (meta.get("created_at") or meta.get("id"))):
        meta = _with_note_details(path, meta, body)
    start, end, spans = times(path, meta, zone, modified)
    title = one_line(text_of(meta, "title")) or user_notes.first_words(user_notes.prose(body)) or plain_title
    return Episode(
        id=_id(path, kind, meta),
        path=path,
        kind=kind,
        title=title,
        status="superseded" if layout.revision(path) else text_of(meta, "status").lower() or "active",
        project=nfc(text_of(meta, "project")),
        host=text_of(meta, "host"),
        start=start,
        end=end,
        spans=spans,
        fingerprint=fingerprint(kind, plain_title, *items_of(meta, "participants"), body),
        meta=meta,
        body=body,
    )
