"""What a record that no model has read lists under the usual headings and labels: work, decisions and open threads."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lib.formats.segments import Decision
from lib.placeholders import without_placeholders

BULLET = re.compile(r"(?P<indent>[ \t]*)(?:(?:[-*+]|\d+[.)]) +|・ *)(?:\[(?P<tick>[ xX])\] +)?(?P<text>.+)")
LABELLED = re.compile(r"(?i)(decision|decided|to-?do|action|next|決定事?項?|アクション|宿題|决定|待办)[:：] *(.+)")
_DONE = re.compile(r"(?i)done|\bdid\b|requests|やったこと|依頼|完成|做了|请求")
_DECIDED = re.compile(r"(?i)decision|decided|判断|決定|决定|决策")
_OPEN = re.compile(r"(?i)\bopen\b|\bnext\b|to-?do|action|課題|アクション|宿題|待办|未完|下一步|遗留")
_REASON = re.compile(r"(?i)\**(?:reason|why|理由|原因)\**[:：]\** *(.+)")


class Sections(NamedTuple):
    done: list[str]
    decisions: list[Decision]
    threads: list[str]


def words_of(line: str) -> str:
    """A line without its bullet and its Markdown escapes."""
    bullet = BULLET.fullmatch(line)
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", (bullet["text"] if bullet else line).strip())


def _bullets(body: str) -> Iterator[tuple[str, bool, str]]:
    """Each unticked bullet's heading, whether it is nested, and its text. A label stands for a heading."""
    heading = ""
    for line in body.splitlines():
        bullet, text = BULLET.fullmatch(line), words_of(line)
        if line.startswith("##"):
            heading = line
        elif bullet and bullet["tick"] in ("x", "X"):
            continue
        elif labelled := LABELLED.fullmatch(text):
            yield labelled[1], False, labelled[2]
        elif bullet:
            yield heading, bool(bullet["indent"]), text


def of(body: str) -> Sections:
    found, just_decided = Sections([], [], []), False
    for heading, nested, text in _bullets(body):
        if just_decided and (reason := _REASON.fullmatch(text)):
            found.decisions[-1] = Decision(found.decisions[-1].what, reason[1])
        elif not nested:
            if just_decided := bool(_DECIDED.search(heading)):
                found.decisions.append(Decision(text))
            elif _OPEN.search(heading):
                found.threads.extend(without_placeholders((text,)))
            elif _DONE.search(heading):
                found.done.append(text)
    return found
