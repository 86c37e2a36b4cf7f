"""Finds the date, title and people of a note from Obsidian, Logseq, Notion, jrnl or a plain editor."""

import re
from contextlib import suppress
from datetime import UTC
from pathlib import PurePosixPath
from typing import Any

from lib.dates import clock
from lib.errors import BadInput
from lib.text import clip, nfc, one_line, split_names

_LABELS = {
    "date": "date, day, meeting date, event time, 日付, 日時, 開催日, 日期",
    "created": "created, created time, date created, creation date, 作成日, 作成日時, 创建时间, 会议时间, 时间",
    "participants": "participants, attendees, people, 参加者, 出席者, 参会人, 参会人员, 与会者",
    "tags": "tags, タグ, 标签",
    "title": "title",
}
_KEYS = {label: key for key, labels in _LABELS.items() for label in labels.split(", ")}
_HEAD_CHARACTERS = 4000
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n[\w\"'-]+ ?:(?s:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_PROPERTY = re.compile(r"(?:[-*] |[■●◆・] ?)?\**(\w[\w -]{0,30}?)\**(::|: |:\*\*|：)\**\s*(.*)")
_HEADING = re.compile(r"(?:- )?# +(.+)")
_JRNL_ENTRY = re.compile(r"^\[(\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?(?: [AP]M)?)\] ?", re.MULTILINE)
_DATE_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_./年](\d\d?)[-_./月](\d\d?)日?|(\d\d)(\d\d)(?:\d{4}|\d{6})?)(?!\d)"
)
_DATE_AND_TIME_IN_NAME = re.compile(
    rf"(?:GMT)?{_DATE_IN_NAME.pattern}"
    r"(?:(?: at |[ _-])(?:\d{6}|\d\d[_:.]\d\d(?:[_:.]\d\d)?)(?!\d)(?: (?:GMT[+-][\d_:]+|[A-Z]{1,3}[SD]T\b|UTC))?)?"
)
_ZOOM_NAME = re.compile(r"(?:^|/)GMT(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)[^/]*$")
_NOTION_ID = re.compile(r" [\da-f]{32}(?=/|\.\w+$)")
_FIXED_NAME = re.compile(r"(?i)(meeting_saved_)?(closed_caption|(new_)?chat|transcript)\.(txt|vtt|srt|docx)")
_MADE_UP_NAME = re.compile(r"(?i)\d{6}_.*|(untitled|notes?|index|[a-z]|無題|未命名|无标题)?[\W\d_]*")


def is_unfilled(text: str) -> bool:
    """Whether it is a template's placeholder, such as `{{date}}` or `<% tp.date.now() %>`."""
    return "{{" in text or "<%" in text


def _is_date(text: str) -> bool:
    with suppress(BadInput):
        clock.parse_moment(text[:80], UTC)
        return not clock.is_relative(text)
    return False


def _unlinked(text: str) -> str:
    """Removes the marks of `[[name]]` and of Notion's `@name` and `name (link)`."""
    text = re.sub(r"\[\[(?:[^\[\]|]*/(?!\d))?([^\[\]|]*)(?:\|[^\[\]]*)?\]\]", r"\1", text)
    return re.sub(r"(?<!\S)@| \([^()\s]*(?:://|\.md)[^()\s]*\)", "", text).strip()


def texts(value: object) -> list[str]:
    """Flattens a value to strings. Obsidian's `[[name]]` gives the name, whether or not YAML made lists of it."""
    if isinstance(value, list):
        return [text for item in value for text in texts(item)]
    text = value.strip() if isinstance(value, str) else ""
    return [text[2:-2] if text.startswith("[[") and text.endswith("]]") else text] if text else []


def _split_head(body: str) -> tuple[dict[str, str], str]:
    """Returns the heading and the `key: value` lines that open a note, and the text without those lines.

    The first line may be a title in plain text. A date alone on a line counts as `created`.
    """
    found: dict[str, str] = {}
    body = _FRONT_MATTER.sub("", body)
    if entry := _JRNL_ENTRY.match(body.lstrip()):
        return {"date": entry[1]}, body.lstrip()[entry.end() :]
    kept, lines = [], body[:_HEAD_CHARACTERS].splitlines(keepends=True)
    while lines:
        line = lines[0].strip()
        field = _PROPERTY.fullmatch(line)
        if field and (key := _KEYS.get(field[1].lower(), field[1] if field[2] == "::" else "")):
            found.setdefault(key, field[3])
        elif (heading := _HEADING.fullmatch(line)) and "heading" not in found:
            found["heading"] = heading[1]
            kept.append(lines[0])
        elif re.search(r"\d{4}", line) and len(line) < 60 and not field and _is_date(line):
            found.setdefault("created", line)
            kept.append(lines[0])
        elif field or not line or (len(line) < 120 and not found and not "".join(kept).strip()):
            kept.append(lines[0])
        else:
            break
        del lines[0]
    return found, "".join([*kept, *lines, body[_HEAD_CHARACTERS:]])


def prose(body: str) -> str:
    """Returns a note without the front matter, properties or time stamp at its top."""
    return _split_head(body)[1]


def first_words(text: str) -> str:
    """Returns the start of a text's first line, to stand for a title."""
    first = re.search(r"\w.{0,400}", text)
    return clip(one_line(first[0]), 60) if first else ""


def date_in_name(path: str) -> str:
    """Returns the last date in a path as YYYY-MM-DD, or ""."""
    found = reversed(_DATE_IN_NAME.findall(_NOTION_ID.sub("", path)))
    dates = (f"{year}-{int(m or mm):02}-{int(d or dd):02}" for year, m, d, mm, dd in found)
    return next(filter(_is_date, dates), "")


def _moment_in_name(path: str) -> str:
    """Like `date_in_name`, but also reads the UTC time in Zoom's names, and a name such as `Nov 4th, 2024`."""
    zoom = _ZOOM_NAME.search(path)
    exact = "{}-{}-{}T{}:{}:{}+00:00".format(*zoom.groups()) if zoom else ""
    stem = PurePosixPath(_NOTION_ID.sub("", path)).stem
    spelled = stem if re.search(r"[A-Za-z]{3}.* \d{4}$", stem) else ""
    return next(filter(_is_date, filter(None, (exact, spelled))), "") or date_in_name(path)


def is_named_by_folder(path: str) -> bool:
    """Whether it has a recorder's fixed name, in a folder named after the meeting's date and topic, as Zoom's have."""
    *_, folder, name = f"/{path}".split("/")
    return bool(_FIXED_NAME.fullmatch(name) and date_in_name(folder))


def title_in_name(path: str) -> str:
    """Returns a file's name without its date and ending, or "" if the name says nothing."""
    folder, _, name = nfc(_NOTION_ID.sub("", path)).rpartition("/")
    if is_named_by_folder(path) and (topic := title_in_name(re.sub(r" \d\d\.\d\d\.\d\d", "", folder) + ".md")):
        return topic
    stem = re.sub(r"(\.transcript)?\.\w+$", "", name)
    words = re.sub(r"\( *\)|- +(?=-)", "", _DATE_AND_TIME_IN_NAME.sub(" ", stem))
    words = one_line(words).strip(" -_.")
    return (
        ""
        if _MADE_UP_NAME.fullmatch(words) or (stem and stem == _moment_in_name(name)) or re.match(r"\d{6}_", stem)
        else words
    )


def details(path: str, meta: dict[str, Any], body: str) -> dict[str, Any]:
    """Returns those of `date`, `title`, `participants` and `tags` that a note gives.

    Front matter counts first, then the lines at the top of the text, then the file's name. A day that the note is
    named after counts before the day it was created on.
    """
    head = _split_head(body)[0]
    given: dict[str, Any] = {}
    for label, value in [*meta.items(), *head.items()]:
        if (key := _KEYS.get(label.lower().replace("_", " "))) and texts(value) and not is_unfilled(str(value)):
            given.setdefault(key, value)
    heading = "" if is_unfilled(head.get("heading", "")) else head.get("heading", "")
    date, created = (
        _unlinked(" ".join(texts(given.get(key)))).partition("→")[0].strip() for key in ("date", "created")
    )
    named, created = _moment_in_name(path), created if _is_date(created) else ""
    if named and created and clock.day(clock.parse_moment(created[:80], UTC), UTC) == named:
        named = created  # which has the time too
    titles = (*texts(given.get("title")), "" if _is_date(heading) else heading, title_in_name(path))
    found = {
        "date": next(filter(_is_date, (date, named, heading, created)), ""),
        "title": one_line(next(filter(None, titles), "")),
        "participants": _items(given.get("participants")),
        "tags": [tag.removeprefix("#") for tag in _items(given.get("tags"))],
    }
    return {key: value for key, value in found.items() if value}


def _items(value: object) -> list[str]:
    if isinstance(value, str):
        return split_names(_unlinked(re.sub(r"\]\] +\[\[", "]], [[", value)))
    return [name for text in texts(value) if (name := _unlinked(f"[[{text}]]" if "|" in text else text))]


def is_journal(text: str) -> bool:
    """Whether it is a jrnl journal with entries of several days."""
    return bool(_JRNL_ENTRY.match(text.lstrip())) and len({time[:10] for time in _JRNL_ENTRY.findall(text)}) > 1


def entries(text: str) -> list[str]:
    """Splits a jrnl journal into its entries. Any other text is one entry."""
    if not _JRNL_ENTRY.match(text.lstrip()):
        return [text]
    starts = [entry.start() for entry in _JRNL_ENTRY.finditer(text)] or [0]
    return [text[start:end].strip() + "\n" for start, end in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]
