"""Applies today's redaction rules to text that was stored under older ones, just before it is shown."""

from typing import Any, TypeVar, cast

import msgspec

from lib.formats.episode import Episode
from lib.privacy.redaction import redact_secrets

T = TypeVar("T")
_ADDRESSES = ("id", "path", "fingerprint")


def without_secrets(value: T) -> T:
    """Returns a copy of a string, or of a structure that holds strings, with its secrets replaced.

    Ids and paths are kept, so that they can still be opened. So is any episode but a session, since the user wrote it.
    """
    cleaned: Any = value
    if isinstance(value, Episode) and value.kind != "session":
        return value
    if isinstance(value, str):
        cleaned = redact_secrets(value)
    elif isinstance(value, dict):
        cleaned = {key: part if key in _ADDRESSES else without_secrets(part) for key, part in value.items()}
    elif isinstance(value, msgspec.Struct):
        cleaned = msgspec.structs.replace(value, **without_secrets(msgspec.structs.asdict(value)))
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        cleaned = type(value)(**without_secrets(value._asdict()))
    elif isinstance(value, list | tuple):
        cleaned = type(value)(map(without_secrets, value))
    return cast(T, cleaned)
