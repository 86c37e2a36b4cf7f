"""Marks the events of turns that the person rewound or edited away."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from session.events import Event, Place


def marked(events: Iterable[Event], is_taken_back: Callable[[str], bool]) -> Iterator[Event]:
    """Marks the main thread's events by their ids. A subagent's work counts with the turn that started it.

    No Place is marked, so finding a session's folder does not cost the pass over the file that `is_taken_back` needs.
    """
    by_subagent: dict[str, bool] = {}
    on_main = False
    for event in events:
        if isinstance(event, Place):
            is_marked = False
        elif event.subagent:
            is_marked = by_subagent.setdefault(event.subagent, on_main)
        else:
            is_marked = on_main = is_taken_back(event.id)
        yield replace(event, taken_back=True) if is_marked else event
