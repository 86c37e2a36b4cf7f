"""The people and organisations that a query names, known by the titles and aliases of their wiki pages."""

import re
import unicodedata
from collections import defaultdict
from typing import Any, NamedTuple

from lib.formats.episode import items_of
from lib.memory import Memory
from recall.search.filters import Filters, where

_MOST = 10
_LAST_LATIN = "\u024f"


class Name(NamedTuple):
    start: int
    end: int
    """Where it stands in the query."""
    pages: list[int]
    """Several, if people share it."""
    aliases: list[str]


def _key(text: str) -> str:
    """Folds case and accents, keeping the text's length."""
    return "".join((unicodedata.normalize("NFD", c)[0] if c <= _LAST_LATIN else c).lower()[0] for c in text)


def of_page(path: str, title: str, meta: dict[str, Any]) -> dict[str, str | None]:
    """The keys that a query may call its subject by, each with its alias, or None for just a part of a name."""
    from wiki.people.lookup import bare

    folder = path.split("/")[1]
    if folder not in ("people", "orgs"):
        return {}
    aliases = [bare(unicodedata.normalize("NFKC", name), folder) for name in (title, *items_of(meta, "aliases"))]
    pieces = [piece for alias in aliases for piece in re.findall(r"\w{3,}", alias)] if folder == "people" else []
    return dict.fromkeys(map(_key, pieces)) | {_key(alias): alias for alias in aliases if len(alias) > 1}


def find(memory: Memory, text: str) -> list[Name]:
    """Finds the known names in a query. One inside a longer name does not count, as 森川 in 森川千夏."""
    text = _key(text)
    visible, values = where(memory, Filters())
    query = f"SELECT key, id FROM search_names CROSS JOIN search_documents USING (id) WHERE instr(?, key) AND {visible}"
    pages = defaultdict(list)
    for key, page in memory.db.execute(query, (text, *values)):
        pages[key].append(page)
    found: list[Name] = []
    for key in sorted(pages, key=len, reverse=True):
        places = re.finditer(
            rf"(?<![a-z0-9_/]){re.escape(key)}(?![a-z0-9_/])" if key.isascii() else re.escape(key), text
        )
        for start, end in (place.span() for place in places):
            if not any(name.start < end and start < name.end for name in found):
                found.append(Name(start, end, pages[key], _aliases(memory, pages[key], key)))
            if len(found) == _MOST:
                return found
    return found


def _aliases(memory: Memory, pages: list[int], typed: str) -> list[str]:
    """Returns the pages' aliases, except those inside what was typed, which would find namesakes."""
    query = "SELECT alias FROM search_names WHERE id = ? AND alias IS NOT NULL AND NOT instr(?, key)"
    return [alias for page in pages[:_MOST] for (alias,) in memory.db.execute(query, (page, typed))]


def without(text: str, named: list[Name]) -> str:
    for name in sorted(named, reverse=True):
        text = f"{text[: name.start]} {text[name.end :]}"
    return text
