"""Excerpts of an agent's Markdown: its gist in one line, or a quotation that keeps lists, tables and code."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from lib.markdown import fenced, inline
from lib.text import one_line

_MOST_READ = 6000
_CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})([\w+-]*)[^`\n]*\n(.*?)(?:^[ \t]*\1[`~]*[ \t]*$|\Z)", re.M | re.S)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_BOLD = re.compile(r"(?<![A-Za-z0-9/*])\*\*(?=[^\s/*])(.{1,300}?)(?<=[^\s/])\*\*(?![A-Za-z0-9*])")
_LINK = re.compile(r"!?\[([^\[\]]{1,200})\]\((?:(https?://[^\s()]+)|[^()]{0,400})\)")
_UNDERSCORED = re.compile(r"(?<![\w./-])(?:[\w.-]{1,80}/){0,12}__\w+__(?:\.\w+)?", re.ASCII)
_HEADING = re.compile(r"\s*#{1,6} +(.*)")
_ITEM = re.compile(r"( *)([-*+]|\d{1,3}[.)]) +(.*)")
_RULE = re.compile(r"[\s|:]*[-*_=─]{2}[-*_=─\s|:]*")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-\s|:]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\d\.)(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])\s*")
_FILLER = re.compile(
    r"""(?ix)\W*(?:
    (?:(?:all|done|perfect|great|excellent|good|ok|okay|yes|sure|now|everything|both|the|is|are|and|has|have|been|with|no
        |\d+|unit|integration|tests?|checks?|lint|linter|linting|fmt|formatting|builds?|ci|pass|passes|passing|passed
        |clean|green|issues|changes?|made|implementation|implemented|verified|completed?|fixed|summary|of|what|was
        |i|did|changed|files?|modified|including|successfully|looks?|work|overview|shows)\b\W*)*
    |here(?:'s|’s|[ ]is|[ ]are)\b(?:.{0,36}|[ ]a[ ]summary.*)
    |(?:let[ ]me|now[ ]let[ ]me|would[ ]you[ ]like|want[ ]me[ ]to
        |now[ ]i[ ](?:have|understand|see))\b.*
    |you(?:'re|[ ]are)[ ](?:absolutely[ ])?right\W*
    |(?:(?:すべて|全て)?(?:実装|修正|対応|作業)?が?完了(?:しました|です)?|承知しました|変更内容|変更点|まとめ|概要
        |好的|(?:全部|已)?完成了?|总结|修改内容)\W*
    |以下.{0,20}(?:です|ます|通り|とおり|总结)\W*
    )"""
)


def width(text: str) -> int:
    """Returns the columns that a text takes in a terminal."""
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in _NOT_ASCII.findall(text))


def shorten(text: str, columns: int) -> str:
    """Cuts a line to a width, between words where it can. A code span that the cut runs through is closed."""
    if width(text[: columns + 1]) <= columns:
        return text
    start = text[: columns - 2]
    while (excess := width(start) - columns + 2) > 0:
        start = start[: -(excess + 1) // 2]
    if (space := start.rfind(" ")) > len(start) * 0.7:
        start = start[:space]
    return start.rstrip(" ,;:—-(、") + "…" + "`" * (start.count("`") % 2)


def _outside_code(text: str, change: Callable[[str], str]) -> str:
    parts = _CODE_SPAN.split(text)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


def words(line: str) -> str:
    """Returns a line without bold and link markup. A name such as `__init__.py` becomes a code span."""
    if "**" in line:
        spans = [span.span() for span in _CODE_SPAN.finditer(line)]
        line = _BOLD.sub(lambda bold: bold[0] if any(a <= bold.start() < b for a, b in spans) else bold[1], line)
    if "](" in line:
        line = _outside_code(line, lambda part: _LINK.sub(lambda m: f"{m[1]} ({m[2]})" if m[2] else m[1], part))
    if "__" in line:
        line = _outside_code(line, lambda part: _UNDERSCORED.sub(r"`\g<0>`", part))
    return one_line(line)


def _statements(text: str) -> Iterator[str]:
    """Yields the sentences of the prose, the list items and the table rows. Code blocks and filler are left out."""
    lines = _FENCE.sub("", text[:_MOST_READ]).split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if _RULE.fullmatch(line) or _TABLE_RULE.fullmatch(line) or _TABLE_RULE.fullmatch(following):
            continue
        if line.lstrip().startswith("|"):
            yield ", ".join(filter(None, map(words, _CELL_BORDER.split(line))))
            continue
        heading, item = _HEADING.fullmatch(line), _ITEM.fullmatch(line)
        said = words(re.sub(r"^\W*\d+\. ", "", heading[1]) + ":" if heading else item[3] if item else line.lstrip("> "))
        yield from (sentence for sentence in SENTENCE_END.split(said) if not _FILLER.fullmatch(sentence[:200]))


def gist(text: str, columns: int) -> str:
    """Returns the start of what a reply says, as one line, without openings such as "All done. Here's a summary:"."""
    said = ""
    for statement in _statements(text):
        joint = "" if not said or said[-1] in "。！？" else " " if said[-1] in ".!?:：" else "; "
        if width(said) > columns * 0.6 and said[-1] not in ":：" and width(said + joint + statement) > columns:
            break
        said += joint + statement.replace("::", ":", statement.endswith("::"))
        if width(said) > columns:
            break
    return shorten(said.rstrip(":：") or words(text[:_MOST_READ]), columns)


def _row(line: str) -> str:
    if _TABLE_RULE.fullmatch(line):
        return line.strip()
    line = _CODE_SPAN.sub(lambda span: _CELL_BORDER.sub(r"\\|", span[0]), line.strip())
    cells = _CELL_BORDER.split(line.removeprefix("|").removesuffix("|"))
    return "| " + " | ".join(inline(words(cell.replace("\\|", "|"))).replace("|", "\\|") for cell in cells) + " |"


def _line(line: str) -> str:
    if heading := _HEADING.fullmatch(line):
        return f"**{inline(words(heading[1]))}**" if heading[1].strip() else ""
    if item := _ITEM.fullmatch(line):
        said = inline(words(item[3]))
        return said and f"{item[1][:6]}{item[2]} {said}"
    return "" if _RULE.fullmatch(line) else inline(words(line))


def _blocks(text: str) -> Iterator[str]:
    """Yields each paragraph, list, table and code block. Links, images, HTML and headings do not form in them."""
    parts = _FENCE.split(text)
    for at in range(0, len(parts), 4):
        for block in re.split(r"\n\s*\n", parts[at]):
            lines = block.strip("\n").split("\n")
            rule = next((n for n, line in enumerate(lines) if n and _TABLE_RULE.fullmatch(line)), len(lines) + 1)
            yield "\n".join(filter(None, map(_line, lines[: rule - 1])))
            yield "\n".join(map(_row, lines[rule - 1 :]))
        if at + 3 < len(parts):
            yield fenced(parts[at + 3].rstrip(), parts[at + 2])


def _without_opening(text: str) -> str:
    """Returns a reply without the first lines that say nothing, such as "All done. Here's a summary:"."""
    lines = text.strip().splitlines()
    is_filler = (
        not line.lstrip().startswith(("```", "~~~", "|"))
        and all(_FILLER.fullmatch(sentence[:200]) for sentence in SENTENCE_END.split(line))
        for line in lines
    )
    return "\n".join(lines[next((at for at, filler in enumerate(is_filler) if not filler), 0) :])


def quotation(text: str, limit: int) -> str:
    """Returns about `limit` characters of a reply as a block quotation, cut between lines where it can be."""
    text = _without_opening(text[: limit * 2])
    if is_cut := len(text) > limit:
        end = max(text.rfind("\n\n", limit * 2 // 3, limit), 0) or max(text.rfind("\n", limit // 2, limit), 0)
        text = text[:end] if end else shorten(text, limit).removesuffix("…")
    blocks = [*filter(None, _blocks(text)), *["…"] * is_cut]
    return "\n".join(f"> {line}".rstrip() for line in "\n\n".join(blocks).split("\n"))
