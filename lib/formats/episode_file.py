"""Reads an episode from its file, filling in what version 3 or a user left out."""

import re
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import front_matter, layout
from lib.formats.episode import Episode, items_of, text_of
from lib.text import clip, fingerprint, nfc, one_line, split_names

_DATED_PATH = re.compile(r"(\d{4}-\d\d-\d\d)(?:/(\d\d)(\d\d)(\d\d)_)?")
_TIME_ORDERED_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-7", re.IGNORECASE)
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


def _texts(value: object) -> list[str]:
    """Flattens a value to strings. Obsidian's `[[name]]` gives the name, whether or not YAML made lists of it."""
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    text = value.strip() if isinstance(value, str) else ""
    return [text[2:-2] if text.startswith("[[") and text.endswith("]]") else text] if text else []


def _as_meant(typed: dict[str, Any]) -> dict[str, Any]:
    """Normalizes typed front matter: the case of its keys, and its lists of participants and tags."""
    meta = {key.lower() if key.istitle() or key.isupper() else key: value for key, value in typed.items()}
    for key in ("participants", "tags"):
        value = meta.get(key)
        if (items := _texts(split_names(value) if isinstance(value, str) else value)) != items_of(meta, key):
            meta[key] = items
    return meta


def _parsed(text: str, key: str, zone: tzinfo) -> float:
    try:
        return clock.parse_moment(clip(text, _LONGEST_DATE), zone)
    except BadInput as error:
        raise BadInput(f"in `{key}`: {str(error).rstrip('.')}") from None


def _moment(meta: dict[str, Any], key: str, zone: tzinfo) -> float | None:
    text = " ".join(_texts(meta.get(key)))
    return None if text.lower() in ("", "unknown") or clock.is_relative(text) else _parsed(text, key, zone)


def _start(path: str, meta: dict[str, Any], zone: tzinfo, modified: float) -> float:
    keys = ("started_at", "occurred_at", "fetched_at", "created_at")
    start = next((moment for key in keys if (moment := _moment(meta, key, zone)) is not None), None)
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


def _title(path: str, meta: dict[str, Any], body: str) -> str:
    first = re.search(r"\w.{0,400}", body)
    return one_line(text_of(meta, "title")) or clip(one_line(first[0] if first else path.rpartition("/")[2]), 60)


def parse(path: str, data: bytes, zone: tzinfo, modified: float = 0.0) -> Episode:
    """Returns the episode in a file. Raises BadInput with a clause that says why the file cannot be read."""
    meta, body = front_matter.parse(data)
    meta = _as_meant(meta)
    folders = path.split("/")[1:-1]
    kind = (text_of(meta, "kind") or (folders[0] if folders else "note")).lower()
    if not meta and not body.strip():
        raise BadInput("it is empty")
    start, end, spans = times(path, meta, zone, modified)
    title = _title(path, meta, body)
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
        fingerprint=fingerprint(kind, title, *items_of(meta, "participants"), body),
        meta=meta,
        body=body,
    )
