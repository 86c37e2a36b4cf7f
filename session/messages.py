"""Numbers a session's messages. Search hits, `why`, `get_transcript` and the console all call that number an offset."""

from collections.abc import Iterable, Iterator

from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult

LONGEST = 4000
"""A longer prompt or reply takes an offset for each piece of this many characters, so all of it can be reached."""


def width(event: Event) -> int:
    """Returns how many offsets an event takes. Thinking and changes of place take none."""
    if isinstance(event, Prompt | Reply):
        return -(-len(event.text) // LONGEST)
    return int(isinstance(event, ToolCall | ToolResult | Notice))


def numbered(events: Iterable[Event]) -> Iterator[tuple[int, Event]]:
    """Yields each of a snapshot's events with its offset, from 0.

    Tool calls, results and subagents' messages count whether or not they are shown, so an offset means the same in
    every view. An event that takes no offset gets that of the next message.
    """
    offset = 0
    for event in events:
        yield offset, event
        offset += width(event)
