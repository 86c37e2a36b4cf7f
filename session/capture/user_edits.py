"""Carries what a user put in a session's file over to its next revision: status, tags, other keys and remarks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from lib.formats import layout
from lib.formats.episode import Episode
from lib.formats.segments import Segment
from lib.markdown import inline
from lib.privacy.gate import AFTER
from lib.text import fingerprint, fold, slug
from session.capture.report import WORDS

HASHES = "generated"
"""The front-matter key with short hashes of the lines that we wrote, `-`, and those of our tags."""
_DIGITS = 6
_NOT_CARRIED = (HASHES, AFTER, "automated", "host", "superseded_at", "superseded_by")
_LISTS = {f"## {name}" for w in WORDS.values() for name in (w.done, w.decisions, w.threads, w.files)}
_HEADINGS = _LISTS | {f"## {name}" for w in WORDS.values() for name in (w.overview, w.notes)}


def _hash(text: str) -> str:
    """Hashes a line without what an editor's formatter may change: spacing, bullets, emphasis and escapes."""
    return fingerprint(re.sub(r"[\s*_+\\-]", "", fold(text)))[:_DIGITS]


def with_hashes(meta: dict[str, Any], body: str) -> dict[str, Any]:
    groups = filter(str.strip, body.split("\n")), meta["tags"]
    return meta | {HASHES: "-".join("".join(dict.fromkeys(map(_hash, texts))) for texts in groups)}


def _split(hashes: str) -> set[str]:
    return {hashes[at : at + _DIGITS] for at in range(0, len(hashes), _DIGITS)}


def carried_over(
    old: Episode, segments: list[Segment], meta: dict[str, Any], body: str, *, forgetting: bool = False
) -> tuple[dict[str, Any], str]:
    """Returns the new front matter and body with the user's changes to `old`, which was made from `segments`.

    When `forgetting`, nothing that may be our text stays. So if the user changed a line of ours, or that cannot be
    told, only the sections that they added are kept.
    """
    if not old.host:  # version 3's file is all a model's, and stays as an older revision
        return with_hashes(meta, body) | ({"status": old.status} if old.status == "deprecated" else {}), body
    lines, tags = map(_split, old.text(HASHES).partition("-")[::2])
    is_known = bool(lines) or len(segments) == len(old.items("segments"))
    is_intact = bool(lines) and lines <= set(_in_our_sections(old.body))
    if not is_known or (forgetting and not is_intact):
        remarks = _remarks(old.body, lambda _heading, line: not line.startswith("## ") or line in _HEADINGS)
    else:
        remarks = _remarks(old.body, (lambda _, line: _hash(line) in lines) if lines else _by_shape(old, segments))
    if forgetting:
        remarks = {heading: _without(text, lines - {_hash("")}) for heading, text in remarks.items()}

    ours = tags if lines else {_hash(slug(tag, "")) for segment in segments for tag in segment.summary.tags}
    added = [tag for tag in old.items("tags") if is_known and _hash(tag) not in ours]
    # A tag that the user added stays theirs, even if a model comes up with it too.
    generated = [tag for tag in meta["tags"] if tag not in added]
    kept = [tag for tag in generated if _hash(tag) not in tags or tag in old.items("tags")]
    meta = with_hashes(meta | {"tags": generated}, body)
    others = {key: value for key, value in old.meta.items() if key not in meta and key not in _NOT_CARRIED}
    status = meta["status"] if layout.revision(old.path) else old.status
    return meta | {"status": status, "tags": kept + added} | others, _with_remarks(body, remarks)


def _in_our_sections(body: str) -> Iterator[str]:
    """Yields the hashes of the lines in the sections that we wrote."""
    for number, section in enumerate(re.split(r"\n(?=## )", body)):
        if number == 0 or section.partition("\n")[0] in _HEADINGS:
            yield from map(_hash, section.split("\n"))


def _without(text: str, hashes: set[str]) -> str:
    return "\n".join(line for line in text.split("\n") if _hash(line) not in hashes)


def _by_shape(old: Episode, segments: list[Segment]) -> Callable[[str, str], bool]:
    """Returns a test for our lines in a file without hashes, as 4.0.0 wrote it. A report's lists count as ours."""
    every = list(WORDS.values())
    said = [inline(text) for segment in segments for text in (segment.summary.overview, *segment.summary.notes)]
    known = set(map(_hash, [*_HEADINGS, *said, *(text for w in every for text in (w.digest, w.shortened))]))
    openings = tuple(start for w in every for start in (f"{w.request}: ", f"{w.outcome}: ", f"- {w.commit} `", "- …"))

    listed = r"- |  - \*\*|### \d{4}-"
    if old.is_digest:
        labels = "|".join(label for w in every for label in (f"{w.request}: ", f"{w.ran} `"))
        roles = "|".join(role for w in every for role in (w.changed, w.read))
        listed = rf"- (?:{labels}|`.*` — (?:{roles})$)"

    def is_ours(heading: str, line: str) -> bool:
        is_listed = heading in _LISTS and bool(re.match(listed, line))
        return is_listed or _hash(line) in known or line.startswith(openings if heading else "# ")

    return is_ours


def _remarks(body: str, is_ours: Callable[[str, str], bool]) -> dict[str, str]:
    """Returns the user's text, by the heading of ours that it is under. Their sections join the one before."""
    found: dict[str, list[str]] = defaultdict(list)
    heading, in_own_section = "", False
    for line in body.split("\n"):
        if line.startswith("## "):
            in_own_section = not is_ours(heading, line)
            heading = heading if in_own_section else line.strip()
        is_theirs = in_own_section or not line.strip() or not is_ours(heading, line)
        if is_theirs and (line.strip() or in_own_section or found[heading][-1:] != [""]):
            found[heading].append(line)
    return {heading: text for heading, lines in found.items() if (text := "\n".join(lines).strip("\n"))}


def _with_remarks(body: str, remarks: dict[str, str]) -> str:
    """Adds each remark to the end of its section or, if that is gone, to the end of the file."""

    def sections() -> Iterator[str]:
        for number, section in enumerate(re.split(r"\n(?=## )", body)):
            yield section.strip("\n")
            yield remarks.pop(section.partition("\n")[0] if number else "", "")
        yield from remarks.values()

    return "\n\n".join(filter(None, sections())) + "\n" if remarks else body
