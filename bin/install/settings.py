"""Reading and changing single settings by name, in config.toml or in the store's store.toml."""

import difflib
import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, get_args

import msgspec

from lib import config
from lib.config import Backend, Config, JobChoice, JobKind, ModelChoice
from lib.errors import BadInput
from lib.formats import store_settings
from lib.formats.kinds import NAMES
from lib.formats.store_settings import StoreSettings
from lib.memory import Memory
from lib.places import Places
from lib.text import clean

STORE_KEYS = tuple(key for key in StoreSettings.__struct_fields__ if key != "format")
_TABLE_KEYS = [
    f"{table}.{name}.{field}"
    for table, names, shape in (("backends", Backend, ModelChoice), ("jobs", JobKind, JobChoice))
    for name in get_args(names)
    for field in shape.__struct_fields__
]
_KEYS = [*Config.__struct_fields__, *_TABLE_KEYS, *STORE_KEYS]


class Setting(NamedTuple):
    value: Any
    source: str
    """`default`, a file's name or a variable's."""


def parse_key(name: str) -> list[str]:
    if name.startswith("projects.") and name != "projects.":  # a repository's key has dots of its own
        return name.split(".", 1)
    if name not in _KEYS:
        near = difflib.get_close_matches(name, _KEYS, 1)
        raise BadInput(
            f"No setting is called {name!r}; {f'try {near[0]}' if near else '`episodic config` lists them'}."
        )
    return name.split(".")


def parse_value(key: list[str], text: str) -> Any:
    """Parses and checks one value on its own, so that a wrong value in the file does not block mending it."""
    name, shape = ".".join(key), StoreSettings if key[0] in STORE_KEYS else Config
    if clean(text) != text:
        raise BadInput(f"The value for {name} is not UTF-8; type it again in a UTF-8 terminal.")
    default = getattr(shape(), key[0]) if len(key) == 1 else ""
    value = config.from_typed(text, default, f"The value for {name}")
    nested = functools.reduce(lambda inner, part: {part: inner}, reversed(key), value)
    checked = config.validate(nested, shape, "The command")
    if isinstance(checked, StoreSettings):
        store_settings.parse(store_settings.dump(checked))
    return msgspec.json.decode(msgspec.json.encode(getattr(checked, key[0]))) if len(key) == 1 else value


def everything(memory: Memory) -> dict[str, Setting]:
    in_file = config.read_file(memory.places.config)
    found = {}
    for key, value in msgspec.to_builtins(memory.config).items():
        variable = config.variable(key)
        source = variable if os.environ.get(variable) else "config.toml" if key in in_file else "default"
        found[key] = Setting(value, source)
    found["memories_dir"] = found["memories_dir"]._replace(value=str(memory.root))
    found["fallback_dir"] = found["fallback_dir"]._replace(value=str(memory.staging))
    return found | {key: Setting(getattr(memory.settings, key), store_settings.NAME) for key in STORE_KEYS}


def ignored(places: Places) -> list[str]:
    """Returns config.toml's keys that have no effect: misspelt, store.toml's, or inside the wrong table."""
    values = config.read_file(places.config)
    tables = {f"{top}.{name}": table for top in ("backends", "jobs") for name, table in values.get(top, {}).items()}
    nested = [f"{name}.{key}" for name, table in tables.items() for key in table]
    return [key for key in values if key not in Config.__struct_fields__] + [key for key in nested if key not in _KEYS]


def config_warnings(memory: Memory) -> Iterator[str]:
    """Yields a warning for each setting in either file that has no effect."""
    for key in ignored(memory.places):
        last = key.rpartition(".")[2]
        cure = f"use `episodic config set {last}`" if last in _KEYS else "check its spelling"
        yield f"config.toml has {key!r}, which is ignored there; {cure}."
    for key in config.read_file(memory.local.settings):
        if key not in StoreSettings.__struct_fields__:
            yield f"store.toml has {key!r}, which is ignored there; it takes {', '.join(STORE_KEYS)}."
    yield from _unknown_kinds(memory, memory.settings.private_kinds)


def _unknown_kinds(memory: Memory, kinds: Iterable[str]) -> Iterator[str]:
    """Yields a warning for each unknown kind. A misspelt kind would look private and hide nothing."""
    known = {*NAMES, *memory.episodes.count_by("kind", retired=True)}
    for kind in sorted(set(kinds) - known):
        yield f"{kind!r} in private_kinds is not a kind of episode; choose from {', '.join(sorted(known))}."


def write_shared(memory: Memory, key: list[str], value: Any) -> None:
    if key == ["private_kinds"] and (warning := next(_unknown_kinds(memory, value or ()), None)):
        raise BadInput(warning)
    memory.change_setting(key, value)
