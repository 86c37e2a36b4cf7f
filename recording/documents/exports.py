"""Recognises the transcripts that Zoom, Teams and Meet export as text or as a Word file.

Each test is strict, since notes that merely mention times must be stored as they were typed.
"""

import re
from itertools import pairwise

from recording.documents.turns import LABEL, Cue, looks_like_name, seconds_of, with_labels

_TIME = r"(?P<time>\d\d?:\d\d:\d\d)"
_ZOOM_CAPTION = re.compile(rf"\[(?P<speaker>[^\[\]]{{1,80}})\] {_TIME}")
_ZOOM_CHAT = re.compile(rf"{_TIME}\t(?P<speaker>[^\t]{{1,80}}):(?:\t(?P<text>.*))?")
_ZOOM_SAVED_CHAT = re.compile(
    rf"(?:\d{{4}}-\d\d-\d\d )?{_TIME}\s+From +(?P<speaker>[^:]{{1,160}}?)(?: +[Tt]o +Everyone)? ?:(?P<text>.*)"
)
_TEAMS = re.compile(r"(?P<speaker>[^\W\d][^:]{0,79}?)\s+(?P<time>(?:\d\d?:)?\d\d?:\d\d)")
_TIME_RANGE = re.compile(r"(?P<time>\d\d?:\d\d?:\d\d?)(?:[.,]\d+)? *--> *[\d:.,]+")
_MEET_TIME = re.compile(rf"(?:#+ )?\**{_TIME}\**(?: \{{#[\d:]+\}})?")
_MEET_HEADING = re.compile(r"(?:#+ )?\**(?:Transcript|文字起こし)\**")
_MEET_END = re.compile(r".{0,40}(?:ended after \d\d:\d\d:\d\d|\d\d:\d\d:\d\d.{0,10}終了しました).{0,4}")
_TEAMS_END = re.compile(r".{1,80} (?:stopped transcription|が?文字起こしを停止しました|已?停止(?:听录|转录))")
_BOLD_LABEL = re.compile(r"^\*\*([^*]{1,80}:)\*\*")
_MOST_HEADING_LINES = 12

Block = tuple[re.Match[str], list[str]]


def read(text: str) -> list[Cue] | None:
    """Returns the cues, or None if the text is no such export. What precedes the first cue is kept."""
    lines = [stripped for line in text.split("\n") if (stripped := line.strip())]
    if (start := _meet_start(lines)) and (cues := _meet(_blocks(_MEET_TIME, ["00:00:00", *lines[start:]]))):
        return [*(Cue(None, "", line) for line in lines[:start]), *cues]
    layouts = (
        (_ZOOM_CAPTION, _named),
        (_ZOOM_CHAT, _named),
        (_ZOOM_SAVED_CHAT, _named),
        (_TIME_RANGE, _timed),
        (_MEET_TIME, _meet),
        (_TEAMS, _teams),
    )
    for pattern, read_blocks in layouts:
        # A heading can end in a time, as Teams's lines do, so each of the first few matches is tried as the start.
        for start in (at for at, line in enumerate(lines[:_MOST_HEADING_LINES]) if pattern.fullmatch(line)):
            if cues := read_blocks(_blocks(pattern, lines[start:])):
                return [*(Cue(None, "", line) for line in lines[:start]), *cues]
    return None


def _meet_start(lines: list[str]) -> int:
    """Returns where speech begins in a Meet transcript that gives no time for its first five minutes, or 0."""
    if not any(_MEET_TIME.fullmatch(line) or _MEET_END.fullmatch(line) for line in lines):
        return 0
    is_below_heading = False
    for at, line in enumerate(lines[:_MOST_HEADING_LINES]):
        if _MEET_TIME.fullmatch(line):
            break
        if is_below_heading and LABEL.fullmatch(_BOLD_LABEL.sub(r"\1", line)):
            return at
        is_below_heading = is_below_heading or bool(_MEET_HEADING.fullmatch(line))
    return 0


def _blocks(pattern: re.Pattern[str], lines: list[str]) -> list[Block]:
    """Returns each line that matches, with the lines that follow it."""
    blocks: list[Block] = []
    for line in lines:
        if opening := pattern.fullmatch(line):
            blocks.append((opening, []))
        else:
            blocks[-1][1].append(line)
    return blocks


def _named(blocks: list[Block]) -> list[Cue]:
    """Reads blocks whose first line has the speaker and the time."""
    cues = [
        Cue(seconds_of(head["time"]), head["speaker"], "\n".join([head.groupdict().get("text") or "", *lines]))
        for head, lines in blocks
    ]
    return cues if len(cues) > 1 else []


def _teams(blocks: list[Block]) -> list[Cue]:
    """Reads `Name 0:03` above each turn. Unlike an agenda's, the times start near zero or the names recur."""
    turns: list[Block] = []
    for head, lines in blocks:
        # A spoken line can end in a time too, as in "see you at 10:30".
        is_spoken = turns and (not turns[-1][1] or not (looks_like_name(head["speaker"]) or "  " in head[0]))
        if is_spoken:
            turns[-1][1].extend([head[0], *lines])
        else:
            turns.append((head, lines))
    last = turns[-1][1]
    closing = [Cue(None, "", last.pop())] if len(last) > 1 and _TEAMS_END.fullmatch(last[-1]) else []
    cues = _named(turns)
    times = [seconds_of(head["time"]) for head, _ in turns]
    is_ordered = (
        sum(later < earlier for earlier, later in pairwise(times)) <= len(times) // 10 and times[0] <= times[-1]
    )
    recur = len({cue.speaker for cue in cues}) <= len(cues) / 2
    return cues + closing if cues and is_ordered and cues[-1].text.strip() and (recur or times[0] < 60) else []


def _timed(blocks: list[Block]) -> list[Cue]:
    """Reads blocks under a range of times. Teams gives the speaker a line, and Zoom writes `Name: words`."""
    cues = [Cue(seconds_of(head["time"]), "", "\n".join(lines)) for head, lines in blocks]
    if len(cues) < 2:
        return []
    firsts = [lines[0] for _, lines in blocks if len(lines) > 1]
    if len(firsts) * 2 < len(cues) or sum(map(looks_like_name, firsts)) * 2 < len(firsts) or LABEL.fullmatch(firsts[0]):
        return with_labels(cues)
    split = ((cue, *cue.text.partition("\n")) for cue in cues)
    return [Cue(cue.seconds, name, said) if said else cue for cue, name, _, said in split]


def _meet(blocks: list[Block]) -> list[Cue]:
    """Reads `Name: words` lines, with a time alone on a line every few minutes."""
    said = [(seconds_of(head["time"]), _BOLD_LABEL.sub(r"\1", line)) for head, lines in blocks for line in lines]
    cues = with_labels([Cue(seconds, "", line) for seconds, line in said])
    labelled = [at for at, (cue, (_, line)) in enumerate(zip(cues, said, strict=True)) if cue.text != line]
    if len(labelled) < max(2, len(cues) / 2):
        return []
    end = labelled[-1] + 1  # Meet's own closing lines follow
    return [*cues[:end], *(Cue(None, "", cue.text) for cue in cues[end:])]
