"""Stored Markdown as HTML that only shows: no markup of its own, no image, and no link but to the web or the store."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote, urljoin, urlsplit

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup

from serve.console.rendering import url

PART_CHARACTERS = 100_000
_SCHEMES = ("http", "https", "mailto")
_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True})
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark's emphasis, except that asterisks beside a CJK character need no space: `**決定事項：**本文`."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and any(unicodedata.east_asian_width(c) in "WFH" for c in (before, after)):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


_MARKDOWN.inline.ruler.at("emphasis", _emphasis)


def parts(text: str) -> Iterator[str]:
    """Splits a long text into pieces that render promptly, between paragraphs where there are any."""
    start = 0
    while len(text) - start > PART_CHARACTERS:
        cuts = (text.rfind(gap, start + PART_CHARACTERS // 2, start + PART_CHARACTERS) for gap in ("\n\n", "\n"))
        end = next((cut for cut in cuts if cut > 0), start + PART_CHARACTERS)
        yield text[start:end]
        start = end
    yield text[start:]


def _anchor(heading: str) -> str:
    return "at-" + re.sub(r"[^\w-]", "", heading.strip().lower().replace(" ", "-"))


def target(href: str, path: str, source: str = "") -> str:
    """Returns where a link in the file at `path` leads, or "".

    An archived page's links are relative to its `source`.
    """
    try:
        address = urlsplit(href := urljoin(source, href))
    except ValueError:
        return ""
    if address.scheme or address.netloc:
        return href if address.scheme in _SCHEMES else ""
    fragment = f"#{_anchor(unquote(address.fragment))}" if address.fragment else ""
    if not address.path:
        return fragment
    inside = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(address.path)))
    return url(inside) + fragment if inside.startswith(("raw/", "wiki/")) and inside.endswith(".md") else ""


def _safe_links(tokens: list[Token], path: str, source: str) -> Iterator[Token]:
    """Replaces each image by a link to it, and each link that leads nowhere by its text."""
    closing: Token | None = None
    for token in tokens:
        if token.type == "image":
            label = Token("text", "", 0, content=f"[image{': ' * bool(token.content)}{token.content}]")
            link = [Token("link_open", "a", 1, {"href": token.attrs["src"]}), label, Token("link_close", "a", -1)]
            yield from [label] if closing else _safe_links(link, path, source)
        elif token.type == "link_open":
            href = target(str(token.attrs["href"]), path, source)
            attributes: dict[str, str | int | float] = {"href": href} if href else {}
            if href[:1] not in "/#":
                attributes["rel"] = "noreferrer"
            closing = Token("link_close", "a" if href else "span", -1)
            yield Token("link_open", closing.tag, 1, attributes)
        elif token.type == "link_close" and closing:
            yield closing
            closing = None
        else:
            yield token


def render(text: str, path: str, *, source: str = "", title: str = "") -> Markup:
    """Renders Markdown as HTML. An opening heading that only repeats `title` is left out, since the page shows that."""
    tokens = _MARKDOWN.parse(text)
    if tokens and tokens[0].tag == "h1" and "".join(t.content for t in tokens[1].children or ()) == title:
        tokens = tokens[3:]
    for at, token in enumerate(tokens):
        if token.tag == "h1":
            token.tag = "h2"
        if token.type == "heading_open":
            token.attrs["id"] = _anchor(tokens[at + 1].content)
        if style := token.attrs.pop("style", None):  # a column's alignment; our policy admits no inline style
            token.attrs["class"] = str(style).rpartition(":")[2]
        if token.children:
            first = token.children[0]
            if tokens[at - 2].type == "list_item_open" and first.type == "text" and first.content[:4] in _BOXES:
                first.content = _BOXES[first.content[:4]] + first.content[4:]
            token.children = list(_safe_links(token.children, path, source))
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
