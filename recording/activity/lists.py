"""The allow-only and exclude lists for apps and sites. An exclusion beats an allowance."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import unquote, urlsplit

import msgspec

from lib import config
from lib.errors import BadInput, BadSettings
from lib.memory import Memory
from lib.text import fold, one_line
from recording.activity import apps as app_names


class Lists(msgspec.Struct, frozen=True):
    include_apps: tuple[str, ...]
    exclude_apps: tuple[str, ...]
    include_sites: tuple[str, ...]
    exclude_sites: tuple[str, ...]

    @classmethod
    def of(cls, memory: Memory) -> Self:
        now = memory.config
        try:
            sites = [tuple(map(site, typed)) for typed in (now.activity_include_sites, now.activity_exclude_sites)]
        except BadInput as error:
            raise BadInput(f"No activity is read while a list of sites in config.toml is wrong: {error}") from None
        return cls(now.activity_include_apps, now.activity_exclude_apps, *sites)

    def admits_app(self, app: str) -> bool:
        def listed(names: tuple[str, ...]) -> bool:
            return any(
                app_names.key(name) == app_names.key(app) or fnmatchcase(fold(app), fold(name)) for name in names
            )

        return not listed(self.exclude_apps) and (not self.include_apps or listed(self.include_apps))

    def admits_url(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
            host, port, path = _host(parts.hostname or ""), parts.port, unquote(parts.path).lower()
        except ValueError:
            return False

        def covers(listed: str) -> bool:
            rule = urlsplit(f"//{listed}")
            is_host = fnmatchcase(host, name := rule.hostname or "") or fnmatchcase(host, f"*.{name}")
            return is_host and rule.port in (None, port) and f"{path}/".startswith(f"{rule.path}/")

        return not any(map(covers, self.exclude_sites)) and (
            not self.include_sites or any(map(covers, self.include_sites))
        )

    def names_excluded_site(self, text: str) -> bool:
        """Whether text names an excluded site, as a window's title does when it shows an address."""
        text = unquote(text).lower()
        return any(re.search(rf"(?<![a-z\d-]){re.escape(listed)}(?![a-z\d-])", text) for listed in self.exclude_sites)


def _host(name: str) -> str:
    return name.encode("idna").decode().lower().rstrip(".")


def site(typed: str) -> str:
    """Normalizes a site or a pasted URL to `host` or `host:port`, with its path if it has one."""
    with suppress(ValueError):
        parts = urlsplit(text if "://" in (text := typed.strip()) else f"//{text}")
        host = _host(parts.hostname or "").removeprefix("*.").removeprefix("www.")
        if re.fullmatch(r"[\w.*:-]+", host):
            host = f"[{host}]" if ":" in host else host
            return host + f":{parts.port}" * bool(parts.port) + unquote(parts.path).lower().rstrip("/*")
    raise BadInput(f"{typed!r} is not a site; write it like example.com or example.com/private.")


def _app(typed: str) -> str:
    if not (name := one_line(typed)):
        raise BadInput("An app's name is empty; give it as an activity entry lists it.")
    return name


def exclude(memory: Memory, apps: Iterable[str] = (), sites: Iterable[str] = (), *, remove: bool = False) -> None:
    """Adds to the exclude lists in config.toml, or takes off them. What is already recorded stays."""
    from lib.toml_edit import write_local

    changes: list[tuple[str, list[str], Callable[[str], str]]] = [
        ("activity_exclude_apps", [_app(typed) for typed in apps], app_names.key),
        ("activity_exclude_sites", [site(typed) for typed in sites], _site_key),
    ]
    for key, names, same in changes:
        if names:
            listed = {same(name): name for name in getattr(config.load(memory.places.config), key)}
            if remove and (absent := [name for name in names if same(name) not in listed]):
                raise BadInput(f"{absent[0]!r} is not excluded; `episodic activity status` shows what is.")
            given = {same(name): name for name in names}
            wanted = [name for known, name in (listed | given).items() if not (remove and known in given)]
            if os.environ.get(variable := config.variable(key)):
                raise BadSettings(f"{variable} is set and beats config.toml; change or unset it.")
            write_local(memory.places, [key], wanted)
    memory.config = config.load(memory.places.config)


def _site_key(listed: str) -> str:
    with suppress(BadInput):
        return site(listed)
    return listed
