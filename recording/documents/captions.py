"""Reads WebVTT and SRT captions."""

import html
import io
import re

from lib.errors import BadInput
from recording.documents.turns import Cue, with_labels

_SRT_START = re.compile(r"\d+\n\d+:\d+:\d+[,.]\d+ *-->")
_TIMING_WITH_TEXT = re.compile(r"^.{0,40}-->.*\n(?=.)", re.MULTILINE)
_BLANK_INSIDE_CUE = re.compile(r"(?<!\n)\n\n+(?!\n|NOTE\b|STYLE\n|REGION\n|(?:.*\n)?.*-->)")
_VOICE = re.compile(r"<v(?:\.[\w.-]+)?\s+([^<>]*)>")
_NEXT_SPEAKER = re.compile(r"^(?:-|>>) ?(?=[^\W\d][^:：\n]{0,40}(?:: |：))", re.MULTILINE)
"""Subtitles put a dash or `>>` before the name when another person speaks."""
_TAG = re.compile(r"</?(?:[cibuv]|ruby|rt|lang|font)(?:[.\s][^<>]*)?>|<\d[\d:.]+>|\{\\an\d\}")


def read(text: str) -> list[Cue] | None:
    """Returns the cues, or None for other text. Raises BadInput with a clause if words would be lost."""
    text = "\n".join(line.strip() for line in text.strip().split("\n"))
    form = "vtt" if text.startswith("WEBVTT") else "srt" if _SRT_START.match(text) else ""
    if not form:
        return None

    import webvtt

    try:
        parsed = webvtt.from_buffer(io.StringIO(_BLANK_INSIDE_CUE.sub("\n", text)), format=form)
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError):
        raise BadInput("its times cannot be read") from None
    captions = [caption for caption in parsed.captions if caption.lines]
    if (skipped := len(_TIMING_WITH_TEXT.findall(text)) - len(captions)) > 0:  # the library passes over these
        raise BadInput(f"the times of {skipped} of its cues cannot be read")
    cues = []
    for caption in captions:
        parts = ["", *_VOICE.split(caption.raw_text)]
        for voice, said in zip(parts[::2], parts[1::2], strict=True):
            plain, speaker = html.unescape(_TAG.sub("", said)), html.unescape(voice).strip()
            pieces = [plain] if speaker else _NEXT_SPEAKER.split(plain)
            cues += [Cue(caption.start_in_seconds, speaker, piece.strip()) for piece in pieces if piece.strip()]
    return cues if any(cue.speaker for cue in cues) else with_labels(cues)
