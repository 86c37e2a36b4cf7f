"""Decides whether a knowledge item quotes an error that has just occurred."""

import re
from collections.abc import Iterator

_CODE_SPAN = re.compile(r"(`+)(.+?)(?<!`)\1(?!`)")
_QUOTATION = re.compile(r'"([^"]+)"|“([^”]+)”|「([^」]+)」')
_POSITION = re.compile(r"(?<!\S)\S*\.\w+(?:(?::\d+){1,2}|\(\d+,\d+\)):?")
_PLACE = re.compile(r"\.\w+:\d+:\d+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LONGEST_LINE = 1000
_GAP = re.compile(r"\.\.\.|…|<[\w -]+>")
_WORD = re.compile(r"[a-z_][a-z0-9_]+")
_WIDE_PAIR = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}")
_GENERIC = re.compile(
    r"errors?|err|fail(?:ed|ure|s)?|fatal|panic|exit(?:ed)?|code|status|with|task|tests?|build|too|many|non|zero"
    r"|command|not|found|no|such|file|or|directory|permission|denied|timed?|out|timeout|to|the|in|is"
    r"|run|npm|assertionerror"
)
_SOUNDS_WRONG = re.compile(
    r"error|exception|fail|fatal|panic|\berr\b|can ?not|cant\b|could ?no?t|unable|\bnot\b|\bno\b|undefined"
    r"|unknown|unused|invalid|missing|denied|refused|expected|already|mismatch|conflict|exceed|timed out"
    r"|unrecogni|unsupported|infinite|エラー|失敗|ません|错误|失败|无法|找不到|錯誤"
)


def _plain(text: str) -> str:
    """Returns a line without what differs between two occurrences of an error: positions, case, quotes and spacing."""
    return " ".join(re.sub("[`'\"‘’“”]", "", _POSITION.sub(" ", text)).casefold().split())


def _sounds_wrong(line: str) -> bool:
    return bool(_SOUNDS_WRONG.search(line.casefold().replace("'", "")))


def _spans(text: str) -> list[str]:
    return [match[2].strip() for match in _CODE_SPAN.finditer(text)]


def quoted_errors(text: str) -> Iterator[tuple[str, str]]:
    """Yields each quotation that is specific enough to tell one error from another, after a word to look it up by.

    A test's name or `exit status 1` is not: either comes back with a new cause.
    """
    for quote in map(_plain, [*_spans(text), *map("".join, _QUOTATION.findall(_CODE_SPAN.sub("", text)))]):
        words = _WORD.findall(_GAP.sub(" ", quote))
        own, wide = [word for word in words if not _GENERIC.fullmatch(word)], len(_WIDE_PAIR.findall(quote))
        if wide >= 3 or (" " in quote and (len(own) >= 2 or (own and len(words) >= 4))):
            yield max(own, key=len, default=""), quote


class Output:
    """What a command printed, reduced to the lines that read as errors."""

    def __init__(self, command: str, text: str) -> None:
        self._command = _plain(command)
        lines = (line[:_LONGEST_LINE] for line in dict.fromkeys(_COLOUR.sub("", text).splitlines()))
        marked = ((line, bool(_PLACE.search(line))) for line in lines)
        self._lines = [(_plain(line), placed) for line, placed in marked if placed or _sounds_wrong(line)]
        self.words = {"", *(word for line, _ in self._lines for word in _WORD.findall(line))}

    def shows(self, quote: str) -> bool:
        """Whether the quotation is an error in this output, and not just a command or a name that an error mentions."""
        parts = [part.strip() for part in _GAP.split(quote, 3)]
        lines = [line for line, placed in self._lines if parts[0] in line and (placed or _sounds_wrong(quote))]
        pattern = ".*?".join(map(re.escape, parts)) + r"(?![a-z0-9_])"
        return quote not in self._command and any(re.search(pattern, line) for line in lines)
