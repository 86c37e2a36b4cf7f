"""Marks a query's words in rendered text, and anchors the line that matches best."""

import html
import re

from markupsafe import Markup

from lib import words
from recall.search import snippets, terms, within
from serve.console.rendering import marked

ANCHOR = Markup(' id="found" tabindex="-1"')
"""The target of `#found`. It can take the focus, so that the keyboard carries on from there."""
_TAG = re.compile(r"(<[^>]*>)")


def _terms(query: str) -> list[terms.Term]:
    return terms.of(words.normal(query))


def in_text(texts: list[str], query: str) -> list[Markup]:
    """Returns plain texts as HTML, with the query's words marked."""
    return list(map(marked, texts, snippets.marks(texts, _terms(query))))


def in_html(rendered: Markup, query: str) -> Markup:
    """Marks the query's words in HTML that we rendered. The first mark on the best line gets the anchor."""
    if not query:
        return rendered
    lines = [_TAG.split(line) for line in str(rendered).split("\n")]
    runs = iter(in_text([html.unescape(run) for line in lines for run in line[::2]], query))
    texts = {number: html.unescape("".join(line[::2])) for number, line in enumerate(lines)}
    shown = ["".join(piece if at % 2 else next(runs) for at, piece in enumerate(line)) for line in lines]
    for number in [number for number in within.best(texts, query) if "<mark>" in shown[number]][:1]:
        shown[number] = shown[number].replace("<mark>", f"<mark{ANCHOR}>", 1)
    return Markup("\n".join(shown))


def best_part(parts: list[str], query: str) -> int:
    """Returns the index of the part whose best line matches best, or 0."""
    if not query or len(parts) < 2:
        return 0
    lines = [(index, line) for index, part in enumerate(parts) for line in part.split("\n") if line]
    return next((lines[key][0] for key in within.best({key: line for key, (_, line) in enumerate(lines)}, query)), 0)
