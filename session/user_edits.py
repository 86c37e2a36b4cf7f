"""Carries what a user put in a session's file over to its next revision: status, tags, other keys and remarks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from lib.formats.episode import Episode
from lib.formats.segments import Segment
from lib.gate import AFTER
from lib.markdown import inline
from lib.text import fingerprint, fold, slug
from session.report import WORDS

HASHES = "generated"
"""The front-matter key with a short hash of each line and tag that we wrote. The rest is the user's."""
_DIGITS = 6
_NOT_CARRIED = (HASHES, AFTER, "host", "superseded_at", "superseded_by")


def _hash(text: str) -> str:
    """Of the words alone, so that an editor may change the bullets and the spacing."""
    return fingerprint("".join(re.findall(r"[^\W_]", fold(text))))[:_DIGITS]


def with_hashes(meta: dict[str, Any], body: str) -> dict[str, Any]:
    texts = [*filter(str.strip, body.split("\n")), *(f"tag {tag}" for tag in meta["tags"])]
    return meta | {HASHES: "".join(dict.fromkeys(map(_hash, texts)))}


def carried_over(old: Episode, segments: list[Segment], meta: dict[str, Any], body: str) -> tuple[dict[str, Any], str]:
    """The new front matter and body, with the user's changes to `old`, which was made from `segments`."""
    if not old.host:  # version 3's file is all a model's, and stays as an older revision
        return meta | ({"status": old.status} if old.status == "deprecated" else {}), body
    if written := old.text(HASHES):
        hashes = {written[at : at + _DIGITS] for at in range(0, len(written), _DIGITS)}
        remarks = _remarks(old.body, lambda _heading, line: _hash(line) in hashes)
        removed = {tag for tag in meta["tags"] if _hash(f"tag {tag}") in hashes} - set(old.items("tags"))
        added = [tag for tag in old.items("tags") if _hash(f"tag {tag}") not in hashes]
    elif len(segments) == len(old.items("segments")):
        remarks, removed = _remarks(old.body, _by_shape(old, segments)), set()
        ours = {slug(tag, "") for segment in segments for tag in segment.summary.tags}
        added = [tag for tag in old.items("tags") if tag not in ours]
    else:  # without its segments, a forgotten line could pass for the user's
        remarks, removed, added = {}, set(), []
    # A tag that the user added stays theirs, even if a model comes up with it too.
    generated = [tag for tag in meta["tags"] if tag not in added]
    meta = with_hashes(meta | {"tags": generated}, body)
    tags = [*(tag for tag in generated if tag not in removed), *added]
    others = {key: value for key, value in old.meta.items() if key not in meta and key not in _NOT_CARRIED}
    return meta | {"status": old.status, "tags": tags} | others, _with_remarks(body, remarks)


def _by_shape(old: Episode, segments: list[Segment]) -> Callable[[str, str], bool]:
    """Tells our lines in a file without hashes, as 4.0.0 wrote them. Most lists are taken to be wholly ours."""
    every = list(WORDS.values())
    lists = {f"## {name}" for words in every for name in (words.done, words.decisions, words.threads, words.files)}
    headings = lists | {f"## {name}" for words in every for name in (words.overview, words.notes)}
    said = [inline(text) for segment in segments for text in (segment.summary.overview, *segment.summary.notes)]
    known = set(map(_hash, [old.title, *headings, *said, *(text for w in every for text in (w.digest, w.shortened))]))
    openings = tuple(start for w in every for start in (f"{w.request}: ", f"{w.outcome}: ", f"- {w.commit} `", "- …"))

    def is_ours(heading: str, line: str) -> bool:
        is_listed = heading in lists and bool(re.match(r"- |  - \*\*|### \d{4}-", line))
        return is_listed or _hash(line) in known or line.startswith(openings if heading else "# ")

    return is_ours


def _remarks(body: str, is_ours: Callable[[str, str], bool]) -> dict[str, str]:
    """The user's text, by the heading of ours that it is under. Their own sections count as part of the one before."""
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
    """Each goes to the end of its section. If that is gone, it goes to the end of the file."""

    def sections() -> Iterator[str]:
        for number, section in enumerate(re.split(r"\n(?=## )", body)):
            yield section.strip("\n")
            yield remarks.pop(section.partition("\n")[0] if number else "", "")
        yield from remarks.values()

    return "\n\n".join(filter(None, sections())) + "\n" if remarks else body
