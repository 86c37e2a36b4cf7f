"""Where events come from. A source has a `name`, and `check()` and `read(since, until)`, which raise Problem."""

from lib.memory import Memory
from recording.activity.lists import Lists
from recording.activity.sources import browser_history
from recording.activity.sources.activitywatch import ActivityWatch


def every(memory: Memory) -> list[ActivityWatch | browser_history.History]:
    """Returns the sources, without connecting to any. An excluded browser's history is left out."""
    url, lists = memory.config.activitywatch_url, Lists.of(memory)
    profiles = [profile for profile in browser_history.profiles(memory) if lists.admits_app(profile.app)]
    return [ActivityWatch(url), *profiles] if url else [*profiles]
