"""Sightings to stretches of work. Adding the same sightings again changes nothing, so sources can be read twice."""

import bisect
import heapq
from collections.abc import Iterable
from typing import NamedTuple

from recording.activity.sightings import Sighting, Span, merged

BREAK_SECONDS = 600
LONGEST_SECONDS = 3600
MAX_DOCUMENTS = 120
_RETURN_SECONDS = 120
"""Coming back to a document this soon is the same use of it."""
_WEIGHT_OF_OPENING = 30


class Document(NamedTuple):
    """A window, a page, or an app whose titles are not kept."""

    app: str
    title: str
    url: str
    uses: tuple[Span, ...]

    @property
    def weight(self) -> float:
        return sum(end - start + _WEIGHT_OF_OPENING for start, end in self.uses)


def documents(sightings: Iterable[Sighting]) -> list[Document]:
    """In the order of their first use. A page keeps the first title that it had."""
    groups: dict[tuple[str, str], list[Sighting]] = {}
    for one in sightings:
        groups.setdefault((one.app, one.url or one.title), []).append(one)
    found = [
        Document(
            app=group[0].app,
            title=next((one.title for one in group if one.title), ""),
            url=group[0].url,
            uses=tuple(merged((one.span for one in group), _RETURN_SECONDS)),
        )
        for group in groups.values()
    ]
    most_used = sorted(found, key=lambda document: (-document.weight, document))[:MAX_DOCUMENTS]
    return sorted(most_used, key=lambda document: (document.uses[0], document))


def sightings_of(found: Iterable[Document]) -> list[Sighting]:
    return [Sighting(*use, document.app, document.title, document.url) for document in found for use in document.uses]


class Stretch:
    def __init__(self, sightings: list[Sighting], episode_id: str = "") -> None:
        self.sightings, self.episode_id = sightings, episode_id
        self.start = min(one.start for one in sightings)
        self.end = max(one.end for one in sightings)

    def takes(self, moment: float) -> bool:
        return moment - self.end < BREAK_SECONDS and moment < self.start + LONGEST_SECONDS


def gather(sightings: Iterable[Sighting], recorded: Iterable[Stretch] = ()) -> list[Stretch]:
    """The recorded stretches, grown by whatever belongs to them, and new ones for the rest."""
    stretches = sorted(recorded, key=lambda stretch: stretch.start)
    waiting = sorted(sightings)
    while waiting:
        one = heapq.heappop(waiting)
        at = bisect.bisect_right(stretches, one.start, key=lambda stretch: stretch.start)
        if not at or not stretches[at - 1].takes(one.start):
            stretches.insert(at, Stretch([one._replace(end=one.start)]))
            at += 1
        home = stretches[at - 1]
        limit = min([home.start + LONGEST_SECONDS, *(later.start for later in stretches[at : at + 1])])
        if one.end > limit:
            heapq.heappush(waiting, one._replace(start=limit))
        home.sightings.append(one._replace(end=min(one.end, limit)))
        home.end = max(home.end, home.sightings[-1].end)
    return stretches
