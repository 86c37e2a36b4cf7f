"""The fields by which several pages narrow what they mean."""

from lib.catalog.timeline import Scope, Timeline
from lib.dates import ranges
from lib.memory import Memory
from recall.timeline import views
from serve.console.visit import Visit


def choices(memory: Memory) -> dict[str, list[str]]:
    """Returns the types and projects that the filters offer."""
    line = Timeline(memory, memory.visible)
    return {"types": sorted(line.census("type")), "projects": sorted(filter(None, line.census("project")))}


def scope_of(visit: Visit) -> Scope:
    """Returns the scope that the fields choose.

    The type may be a user's own folder under raw/, which has no definition.
    """
    memory, name = visit.memory, visit["type"]
    is_present = name in Timeline(memory, memory.visible).census("type")
    scope = views.scope_for(memory, type="" if is_present else name, project=visit["project"])
    return Scope(type=name if is_present else scope.type, project=scope.project)


def range_of(visit: Visit) -> tuple[float | None, float | None]:
    return ranges.edges(visit["since"], visit["until"], visit.memory.zone)
