"""An episode as the rest of the program sees it."""

from typing import Any

import msgspec

from lib.text import split_list

RETIRED = ("superseded", "deprecated")
NO_PROJECT = "default"
"""The project of a session that ran outside any project's folder."""


class Episode(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    path: str
    kind: str
    title: str
    status: str
    project: str
    host: str
    """The machine that recorded it; empty for version 3's record or a user's own file."""
    start: float
    end: float
    spans: tuple[tuple[float, float], ...]
    """When the work was done. A resumed session has several stretches."""
    fingerprint: str
    """Of the kind, title, participants and body: what a model reads."""
    meta: dict[str, Any]
    """The front matter. Every scalar is a string or None, exactly as written."""
    body: str
    staged: bool = False

    def text(self, key: str) -> str:
        return text_of(self.meta, key)

    def items(self, key: str) -> list[str]:
        return items_of(self.meta, key)

    @property
    def is_digest(self) -> bool:
        """Whether it is a session's report that was written by code, with no model."""
        return self.text("summary") == "digest"

    @property
    def is_withdrawn(self) -> bool:
        """Whether code wrote it in place of a summary of turns that were taken back. It may replace a report."""
        return self.text("summary") == "withdrawn"

    @property
    def is_automated(self) -> bool:
        """Whether it is a run that no person attended and that used no tool."""
        return self.text("automated").lower() == "true"

    @property
    def is_listed(self) -> bool:
        """Whether it belongs in the timeline, the wiki and lists of work. Search finds the others too."""
        return self.status not in RETIRED and not self.is_automated


def text_of(meta: dict[str, Any], key: str) -> str:
    value = meta.get(key)
    return value.strip() if isinstance(value, str) else ""


def items_of(meta: dict[str, Any], key: str) -> list[str]:
    """Returns a key's list, whether it was written as one or typed with commas."""
    value = meta.get(key)
    if isinstance(value, list):
        return [item.strip() for item in value if isinstance(item, str) and item.strip()]
    return split_list(text_of(meta, key))
