"""When recording was paused on this machine. Kept for good, so that a later import leaves those turns out too."""

import math

import msgspec

from lib.errors import BadSettings
from lib.places import Places


def intervals(places: Places) -> list[tuple[float, float]]:
    """Each pause's start and end; one that lasts until `resume` ends at infinity."""
    file = places.state / "pauses.json"
    try:
        stored = msgspec.json.decode(file.read_bytes(), type=list[tuple[float, float | None]])
    except FileNotFoundError:
        return []
    except msgspec.DecodeError:
        raise BadSettings(f"{file} is damaged, so paused turns cannot be told from others; mend it.") from None
    return [(start, math.inf if end is None else end) for start, end in stored]
