"""When recording was paused on this machine. Kept for good, so that a later import leaves those turns out too.

Nothing here reads the settings, so pausing works while they are broken.
"""

import math
import time

import msgspec

from lib import locks
from lib.errors import BadSettings
from lib.files import write_atomic
from lib.places import Places

Pause = tuple[float, float]
"""Its start and end; one that lasts until `resume` ends at infinity."""


def intervals(places: Places) -> list[Pause]:
    file = places.state / "pauses.json"
    try:
        stored = msgspec.json.decode(file.read_bytes(), type=list[tuple[float, float | None]])
    except FileNotFoundError:
        return []
    except msgspec.DecodeError:
        raise BadSettings(f"{file} is damaged, so paused turns cannot be told from others; mend it.") from None
    return [(start, math.inf if end is None else end) for start, end in stored]


def current(places: Places) -> Pause | None:
    now = time.time()
    return next((pause for pause in intervals(places) if now < pause[1]), None)


def pause(places: Places, seconds: float = math.inf) -> Pause:
    """Pauses recording. Pausing again keeps the start, and sets a new end."""
    with locks.hold(places.state, "pauses"):
        now, known = time.time(), intervals(places)
        latest = (min([now, *(start for start, end in known if now < end)]), now + seconds)
        over = [earlier for earlier in known if earlier[1] <= now]
        write_atomic(places.state / "pauses.json", msgspec.json.encode([*over, latest]))  # infinity becomes null
    return latest


def resume(places: Places) -> bool:
    """Ends the pause. False if recording was not paused."""
    return bool(current(places) and pause(places, 0))
