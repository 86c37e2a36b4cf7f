"""Reads the body of a digest, which `session/capture/digest.py` writes."""

import re

from lib import excerpts
from lib.formats.episode import Episode

FORMAT_KEY, FORMAT = "digest_format", "2"
"""The front-matter key that tells today's digests from 4.0.0's, which have none, and its value."""
ARROW = " → "
"""Between a request and what came of it."""


def is_current(episode: Episode) -> bool:
    return (episode.is_digest or episode.is_withdrawn) and bool(episode.text(FORMAT_KEY))


def _unescaped(text: str) -> str:
    return re.sub(r"(`[^`\n]+`)|\\([!-/:-@\[-`{-~])", lambda found: found[1] or found[2], text)


def overview(body: str, columns: int) -> str:
    """Returns the gist of the conclusion that the digest quotes, or "" if it quotes none."""
    quoted = re.search(r"(?m)(?:^>.*\n)+", body)
    text = re.sub(r"(?m)^> ?", "", quoted[0]) if quoted else ""
    return excerpts.gist(_unescaped(re.sub(r"(?m)^\*\*(.+)\*\*$", r"# \1", text)), columns)


def steps(body: str, day: str) -> list[str]:
    """Returns what was asked on a day, each with what came of it. Turns that were taken back are left out."""
    listed = (section for section in body.split("\n## ")[1:] if re.search(r"(?m)^- \d\d:\d\d ", section))
    undated, *dated = re.split(r"(?m)^### (\d{4}-\d\d-\d\d)$", next(listed, ""))
    text = dict(zip(dated[::2], dated[1::2], strict=True)).get(day, "") if dated else undated
    return [_unescaped(step) for step in re.findall(r"(?m)^- \d\d:\d\d (?!\*\*)(.+)", text)]
