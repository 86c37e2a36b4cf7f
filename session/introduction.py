"""Finds what a project is, in the README or the agent's instructions that a session read."""

import re

from lib import excerpts

FILES = ("README.md", "AGENTS.md", "CLAUDE.md")
"""The best comes first."""
_LINE_NUMBER = re.compile(r"(?m)^ *\d+(?:→|\t)")
_NOT_PROSE = re.compile(r"(?i)[-*+<\[!|`=]|\d+\. |this (?:file|document)|この(?:ファイル|文書)|本文件")


def of(text: str) -> str:
    """Returns the paragraph of prose that opens a Markdown file as a tool printed it, or "" if there is none."""
    opening = "\n## ".join(_LINE_NUMBER.sub("", text[:3000]).split("\n## ")[:2]).partition("```")[0]
    heading = re.search(r"(?m)^## (.*)", opening)
    if heading and not re.search(r"(?i)overview|about|what|intro|概要|概述|简介", heading[1]):
        opening = opening[: heading.start()]
    paragraphs = (part.strip().lstrip("> ") for part in re.split(r"\n\s*\n|(?m:^#.*)", opening))
    said = next((one for one in paragraphs if excerpts.width(one) >= 30 and not _NOT_PROSE.match(one)), "")
    return excerpts.shorten(excerpts.words(said), 400) if opening.lstrip().startswith(("#", "<", "[", "!")) else ""
