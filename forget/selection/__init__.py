"""Works out what a request to forget would take. Nothing is changed here."""

from forget.selection.planner import Planner
from forget.selection.plans import NO_TITLE, Plan, PlannedItem, Selection
from lib.catalog import vanished
from lib.errors import BadInput, StoreAway
from lib.memory import Memory
from lib.store import scanning
from wiki.pages import engine

__all__ = ["NO_TITLE", "Plan", "PlannedItem", "Selection", "plan"]


def plan(memory: Memory, selection: Selection) -> Plan:
    if selection == Selection(asked=selection.asked):
        raise BadInput("Say what to forget: an episode, --last, --since, --until, --project, --person, --app or --all.")
    if selection.project and not selection.project.strip():
        raise BadInput("--project is blank; give a project's name or folder.")
    if selection.app and (selection.episodes or selection.project or selection.person):
        raise BadInput("--app goes only with a range of time; leave out the other selectors.")
    if selection.person and scanning.has_lost_the_store(memory):
        raise StoreAway(f"Who is in which episode is not known until {memory.root} has been read again; mount it.")
    with vanished.included(memory.db, memory.zone) as has_vanished:
        if has_vanished:
            engine.WIKI.update(memory)
        return Planner(memory, selection).plan()
