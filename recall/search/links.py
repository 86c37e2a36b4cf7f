"""What a wiki page cites, and so which kinds of episode its words come from."""

import re
from urllib.parse import unquote

from lib.text import nfc

_CITED = re.compile(r"\]\(<?[^()\n]*?\b(raw/[^()\n]+?\.md)")
_KIND_OF_FOLDER = {"projects": "session", "knowledge": "session", "references": "web"}


def cited(text: str) -> list[str]:
    """Episodes' store paths."""
    return list(dict.fromkeys(nfc(unquote(path)) for path in _CITED.findall(text)))


def kinds_behind(path: str, text: str) -> set[str]:
    """A page is as private as the kind that it is named for, and as any that it cites."""
    folder = path.split("/")[1].removesuffix(".md")
    return {_KIND_OF_FOLDER.get(folder, folder), *(episode.split("/")[1] for episode in cited(text))}
