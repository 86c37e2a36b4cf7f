"""`episodic config`: this machine's settings and the store's."""

import os
import time
from typing import Annotated, Any

import typer

from bin.install import settings
from lib import config
from lib.errors import StoreAway
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from lib.places import places
from lib.privacy.redaction import redact
from lib.toml_edit import inline_toml, write_local
from lib.work import wake

_STORE_PATIENCE_SECONDS = 2
app = typer.Typer(rich_markup_mode=None)
Key = Annotated[str, typer.Argument(metavar="KEY", help="A setting, such as backend or jobs.wiki.model.")]
Value = Annotated[str, typer.Argument(metavar="VALUE", help="A list is a,b or TOML; a table is TOML.")]


@app.callback(invoke_without_command=True)
def show(context: typer.Context, format: FormatOption = Format.markdown) -> None:
    """Show every setting and where it came from, or change one."""
    if context.invoked_subcommand:
        return
    with Memory() as memory:
        _reread_store(memory)
        found = settings.everything(memory)
        for warning in settings.config_warnings(memory):
            warn(warning)
    if format is Format.json:
        print_json({key: setting._asdict() for key, setting in found.items()})
        return
    for key, (value, source) in found.items():
        print(f"{redact(f'{key} = {inline_toml(_stated(value))}'):<56}  # {source}")


@app.command()
def get(key: Key) -> None:
    """Print the value that is in force."""
    first, *rest = settings.parse_key(key)
    with Memory() as memory:
        if first in settings.STORE_KEYS:
            _reread_store(memory)
        value = _stated(settings.everything(memory)[first].value)
    for part in rest:
        value = (value or {}).get(part, "")
    print(value if isinstance(value, str) else inline_toml(value))


@app.command("set", context_settings={"ignore_unknown_options": True})
def set_(key: Key, value: Value) -> None:
    """Change a setting, in config.toml or store.toml as befits it."""
    parts = settings.parse_key(key)
    _write(parts, checked := settings.parse_value(parts, value))
    if key == "memories_dir":
        warn("Nothing was created or moved; `episodic setup --store DIR` does both.")
    if key == "semantic" and checked:
        warn("This only sets the switch; `episodic setup --semantic` installs what it needs.")


@app.command()
def unset(key: Key) -> None:
    """Return a setting to its default."""
    if key in settings.ignored(places()):
        write_local(places(), key.split(".", 2), None)
    else:
        _write(settings.parse_key(key), None)


@app.command()
def path() -> None:
    """Print where config.toml is."""
    print(places().config)


def _reread_store(memory: Memory) -> None:
    try:
        memory.share(give_up_at=time.monotonic() + _STORE_PATIENCE_SECONDS)
    except StoreAway as away:
        warn(f"{away} Its settings are shown as last seen.")


def _stated(value: Any) -> Any:
    """Returns a value without its tables' unset fields, which TOML cannot represent."""
    return {name: _stated(item) for name, item in value.items() if item} if isinstance(value, dict) else value


def _write(key: list[str], value: Any) -> None:
    home = places()
    if key[0] in settings.STORE_KEYS:
        with Memory(home) as memory:
            settings.write_shared(memory, key, value)
        wake.wake(home)  # pages follow these
        return
    write_local(home, key, value)
    if os.environ.get(variable := config.variable(key[0])):
        warn(f"{variable} is set and beats the file; unset it for this change to count.")
    if (home.state / "alert-settings").exists():
        wake.wake(home)  # sessions were waiting for this
