"""Joins the pieces of a transcript into speakers' turns, and writes them as Markdown."""

import re
from collections import Counter
from itertools import groupby
from typing import NamedTuple

from lib import markdown
from lib.placeholders import is_unnamed_speaker
from lib.text import nfc, one_line

LABEL = re.compile(r"(\S[^:：\n]{0,79}?)(?::(?:\s+|$)|：\s*)(.*)", re.DOTALL)
"""`Name: words`."""
_NO_PERSON = re.compile(
    r"(?i)\bnote ?taker\b|\botterpilot\b|^audio shared by |'s presentation$|^(?:iphone|ipad|android|zoom user)[ (\d)]*$"
)
_PRONOUNS = re.compile(r"(?i) ?\((?:he|she|they)(?: ?/ ?[a-z]+)+\)")
_SECONDS_BETWEEN_TIMES = 120
_GAP_IN_CJK = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n(?=[\u3000-\u9fff\uff00-\uffef])")


class Cue(NamedTuple):
    seconds: int | None
    """None for text that nobody spoke, such as an export's heading."""
    speaker: str
    text: str


def seconds_of(time: str) -> int:
    """Reads M:SS or H:MM:SS."""
    return sum(int(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))


def looks_like_name(label: str) -> bool:
    words = label.split()
    is_phrase = len(words) > 4 or (len(words) > 1 and any(word[0].islower() for word in (words[0], words[-1])))
    return bool(words) and not is_phrase and not re.search("[?!。、？！]", label)


def with_labels(cues: list[Cue]) -> list[Cue]:
    """Takes the speakers from cues that begin with `Name: `. A sentence that merely has a colon is left whole."""
    labels = [LABEL.fullmatch(cue.text) for cue in cues]
    counts = Counter(label[1] for label in labels if label)
    enough = any if counts.total() * 2 >= len(cues) else all
    names = {name for name, count in counts.items() if enough((count > 1, looks_like_name(name)))}
    # Where nearly every cue is labelled, one that is not comes from someone unknown. Elsewhere it goes on with a turn.
    goes_on, speaker, found = counts.total() < 0.8 * len(cues), "", []
    for cue, label in zip(cues, labels, strict=True):
        if label and label[1] in names:
            speaker = label[1]
            found.append(Cue(cue.seconds, speaker, label[2]))
        else:
            found.append(cue._replace(speaker=speaker if goes_on else ""))
    return found


def speakers(cues: list[Cue]) -> list[str]:
    named = dict.fromkeys(one_line(_PRONOUNS.sub("", nfc(cue.speaker))) for cue in cues)
    return [name for name in named if name and not is_unnamed_speaker(name) and not _NO_PERSON.search(name)]


def to_markdown(cues: list[Cue]) -> str:
    """Returns a paragraph for each turn, with a time every few minutes. Without speakers, each time starts one."""
    paragraphs, shown = [], None

    def turn_of(cue: Cue) -> object:
        if cue.seconds is None:
            return cue
        return cue.speaker or cue.seconds // _SECONDS_BETWEEN_TIMES

    for _, group in groupby((cue for cue in cues if cue.text.strip()), turn_of):
        turn = list(group)
        seconds, speaker, _ = turn[0]
        parts = [f"**{markdown.inline(speaker)}:**"] if speaker else []
        if seconds is not None and (shown is None or abs(seconds - shown) >= _SECONDS_BETWEEN_TIMES):
            shown = seconds
            parts.insert(0, f"[{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}]")
        words = _GAP_IN_CJK.sub("", "\n".join(cue.text.strip() for cue in turn))
        paragraphs.append(" ".join([*parts, markdown.inline(words)]))
    return "\n\n".join(paragraphs) + "\n"
