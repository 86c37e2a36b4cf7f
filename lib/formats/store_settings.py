"""store.toml: what all the machines that share a store must agree on."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

from lib import config
from lib.errors import BadSettings
from lib.text import split_list

FORMAT = 1
NAME = "store.toml"
Language = Literal["en", "ja", "zh"]
LANGUAGE_NAMES = {"en": "English", "ja": "Japanese", "zh": "Simplified Chinese"}
"""As a prompt names them."""


class StoreSettings(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    language: Language = "en"
    timezone: str = "UTC"
    private_kinds: tuple[str, ...] = ()
    projects: dict[str, str] = {}
    """The user's names for projects, by repository key or by the name that was given automatically."""


def defaults() -> StoreSettings:
    """What suits this machine, for a store that has no settings yet."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG") or ""
    language: Language = "ja" if locale.startswith("ja") else "zh" if locale.startswith("zh") else "en"
    return StoreSettings(language=language, timezone=_local_zone())


def _local_zone() -> str:
    """Returns this machine's time zone. If TZ holds a rule such as JST-9, the nearest whole hour stands for it."""
    from tzlocal import get_localzone_name

    now = datetime.now().astimezone()
    with suppress(KeyError, ValueError):
        zone = ZoneInfo(get_localzone_name() or "UTC")
        if now.astimezone(zone).utcoffset() == now.utcoffset():
            return zone.key
    return f"Etc/GMT{round(time.timezone / 3600):+d}"


def parse(data: bytes) -> StoreSettings:
    values = config.parse_toml(data, NAME)
    if isinstance(values.get("format"), int) and values["format"] > FORMAT:
        raise BadSettings(f"The store has format {values['format']}, newer than this release reads; update episodic.")
    settings = config.validate(values, StoreSettings, NAME)
    try:
        ZoneInfo(settings.timezone)
    except (KeyError, ValueError, OSError):
        raise BadSettings(
            f"{NAME} names an unknown time zone, {settings.timezone!r}; use one like Asia/Tokyo."
        ) from None
    return msgspec.structs.replace(settings, private_kinds=tuple(split_list(",".join(settings.private_kinds).lower())))


def load(copy: Path) -> StoreSettings:
    """Reads this machine's copy of store.toml, or returns the defaults if it has none."""
    return parse(copy.read_bytes()) if copy.exists() else defaults()


def dump(settings: StoreSettings) -> bytes:
    import tomli_w

    return tomli_w.dumps(msgspec.to_builtins(settings)).encode()
