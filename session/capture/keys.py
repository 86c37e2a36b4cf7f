"""The local values that capture keeps. This module is quick to import, since `status` reads them too."""

import msgspec

from lib.local_values import Key


class HookCall(msgspec.Struct):
    at: float
    event: str


LAST_HOOK = Key[HookCall | None]("last-hook", HookCall, None)
INSTALLED = Key[float | None]("installed", float, None)
"""When recording began. Only `import` reads a transcript that has not changed since then."""
CONNECTED = Key[dict[str, float]]("connected", dict[str, float], {})
"""The agents without hooks that are recorded, each with the time when it was connected."""
ACCOUNTS = Key[dict[str, float]]("accounts", dict[str, float], {})
"""The folders in `account_folders`, each with the time when a sweep first saw it there."""

SEEN = Key[str | None]("seen/", str, None)
"""By `Source.key`: the transcript's stamp when it was last read."""
ELSEWHERE = Key[str]("elsewhere/", str, "")
"""By `Source.key`: the key of the store that the transcript's hooks named, if that is not the main store."""
UNKNOWN_RECORDS = Key[int]("unknown-records/", int, 0)
"""By `Source.key`: how many of the transcript's records were skipped as unknown or damaged."""
UNREADABLE = Key[float]("unreadable/", float, 0)
"""By path: when no conversation could be read from the file."""
UNREPORTED = Key[bool]("unreported/", bool, False)
"""By episode id: the session waits for a summary. The sweep queues its job again if that is lost."""
TURN_OWNER = Key[str]("turn/", str, "")
"""By turn id: the first episode that was seen with the turn. A fork that copied the turn leaves it out."""
UNRENEWABLE = Key("unrenewable/", bool, False)
"""By episode id: a digest of 4.0.0 whose snapshot is damaged, or does not cover it."""
