"""Fixes the times of turns that their transcript does not date, so that they stay the same as the file grows."""

from collections.abc import Iterator

from msgspec.structs import replace

from lib.local_values import Key
from lib.memory import Memory
from session.capture import history
from session.events import Event, Prompt, Transcript, Window

_FirstSeen = dict[str, tuple[float, Window]]
_FIRST_SEEN = Key[_FirstSeen]("turn-times/", _FirstSeen, {})
"""By episode id: each undated turn's time and window when it was first read, whether or not it was then recorded."""


def settled(memory: Memory, transcript: Transcript, episode_id: str) -> tuple[Transcript, dict[str, Window]]:
    """Returns the transcript with the times that its turns were first given, and the windows of the undated turns."""
    if not (windows := transcript.windows()):
        return transcript, {}
    seen = dict(memory.values.get(key := _FIRST_SEEN.of(episode_id)))
    if new := windows.keys() - seen.keys():
        last_read = max((window.latest for _, window in seen.values()), default=0)  # a new turn came after that
        for event in transcript.events():
            if event.id in new:
                earliest, latest, is_stated = windows[event.id]
                earliest = earliest if is_stated or not last_read else 0
                seen[event.id] = event.at, Window(max(earliest, min(last_read, latest)), latest)
        memory.values.set(key, seen)
    stored = {event.id: event.at for copy in history.snapshots(memory, episode_id) for event in copy.events()}

    def events() -> Iterator[Event]:
        at = None
        for event in transcript.events():
            if isinstance(event, Prompt):
                at = stored.get(event.id, seen[event.id][0]) if event.id in windows else None
            yield event if at is None else replace(event, at=stored.get(event.id, at))

    return transcript._replace(events=events), {name: seen[name][1] for name in windows}
