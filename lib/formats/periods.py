"""What a period's summary is, as it is kept among the store's facts."""

from typing import ClassVar

import msgspec

from lib.catalog.timeline import Scope
from lib.dates.buckets import Period
from lib.text import fingerprint

SECTIONS = ("decisions", "conclusions", "todos", "state_changes")


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """What a summary is of."""

    start: float
    end: float
    scope: Scope = Scope()
    instructions: str = ""

    @property
    def period(self) -> Period:
        return Period(self.start, self.end)

    @property
    def subject(self) -> str:
        """A fingerprint of the request, which is the same on every machine and in every release."""
        scope = (",".join(sorted(self.scope.kinds)), self.scope.type, self.scope.project)
        return fingerprint(f"{self.start:.0f}", f"{self.end:.0f}", *scope, self.instructions)


class Line(msgspec.Struct, frozen=True):
    text: str
    sources: tuple[str, ...] = ()
    """The ids of the episodes that it cites. Each was given to the model."""


class Content(msgspec.Struct, frozen=True, kw_only=True):
    overview: str
    decisions: tuple[Line, ...] = ()
    conclusions: tuple[Line, ...] = ()
    todos: tuple[Line, ...] = ()
    state_changes: tuple[Line, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def sections(self) -> dict[str, tuple[Line, ...]]:
        return {name: getattr(self, name) for name in SECTIONS}


class PeriodSummary(msgspec.Struct, frozen=True, kw_only=True):
    """A stored summary. Its fact's inputs are all the period's episodes, even those read through shorter summaries."""

    TYPE: ClassVar[str] = "periodsummary"

    request: Request
    content: Content
    shortened: tuple[str, ...] = ()
    """The episodes that were too long to be read whole."""
