"""Users' and models' words, made safe to place in the Markdown that we generate, and its links read back."""

import re
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from lib.text import nfc, one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
_ACTIVE = re.compile(r"[\\`*\[\]<]|(?<!\w)_|_(?!\w)|~(?=~)|&(?=#?\w+;)|%(?=%)")
LINK = re.compile(r"(?<!\\)\]\(<?([^()<>#\n]+\.md)")
"""To a Markdown file."""
_MAY_BE_MARKUP = re.compile(r"[\\\[]|\*\*|^\s*[-*+>] ", re.MULTILINE)
_ITEM = r"[ \t]*(?:[-*+]|\d{1,3}[.)]) "
_UNENDED = re.compile(
    rf"(?m)^(?:{_ITEM}.*\S(?=[ \t\r]*\n\s*\n.)|.*\S(?=[ \t\r]*\n{_ITEM}))(?<![\s.!?:;,。！？：；、，])(?<![.:：]\*\*)"
)
"""A line without closing punctuation that ends a list, or that a list's item follows."""
_OPENS_BLOCK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#>+=|-]))")


def inline(text: str) -> str:
    """One line that renders as these words. Code spans stay; links, images, HTML and headings do not form."""
    parts = _CODE_SPAN.split(one_line(text))
    parts[::2] = [_ACTIVE.sub(r"\\\g<0>", part) for part in parts[::2]]
    return _OPENS_BLOCK.sub(r"\g<0>\\", "".join(parts))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    text = one_line(text)
    ticks, pad = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def fenced(text: str, language: str = "") -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def link(label: str, path: str) -> str:
    """A link to a file. Letters of every script stay readable in the target."""
    target = re.sub(r"[^\w./~-]", lambda sign: quote(sign[0]), path)
    return f"[{inline(label)}]({target})"


def linked(text: str) -> list[str]:
    """The Markdown files that it links to, each once."""
    return list(dict.fromkeys(nfc(unquote(target)) for target in LINK.findall(text)))


def cited(text: str) -> list[str]:
    """The store paths of the episodes among those."""
    paths = (re.search(r"(?:^|/)(raw/.+)", target) for target in linked(text) if not target.startswith("http"))
    return list(dict.fromkeys(path[1] for path in paths if path))


def separate_items(text: str) -> str:
    """Puts a semicolon between the items of lists, so that they stay apart when the lines are joined.

    Text with a code block is left alone, since a diff or YAML looks like a list.
    """
    return text if "```" in text else _UNENDED.sub(r"\g<0>;", text)


@cache
def _parser() -> "MarkdownIt":
    """Returns a parser for `plain_text`. Emphasis is off: it would read `__init__.py` as bold."""
    from markdown_it import MarkdownIt  # slow to import

    return (
        MarkdownIt("zero").enable(["list", "blockquote", "link", "image", "escape", "backticks"]).disable("text_join")
    )


def plain_text(text: str) -> str:
    """Returns Markdown as one line, without its bullets, link targets, escapes and `**`. Code spans stay."""
    if not _MAY_BE_MARKUP.search(text):  # most text has none, and parsing is slow
        return one_line(text)
    parts = []
    for block in _parser().parse(text):
        parts.append(f" {block.info}{block.markup} " if block.type == "list_item_open" and block.info else " ")
        for token in block.children or ():
            if token.type == "code_inline":
                parts.append(code(token.content))
            else:
                parts.append(token.content.replace("**", ""))
    return one_line("".join(parts))
