"""Ways to the stable launcher: `episodic` on PATH, and version 3's two search scripts."""

import itertools
import os
import shlex
from contextlib import suppress
from pathlib import Path

from lib import config, launcher
from lib.files import write_atomic
from lib.local_values import Key
from lib.places import Places

_SIGNATURE = "# Written by `episodic setup`; `episodic uninstall` restores what was here."
RUNTIMES = Key[bool]("runtime/", bool, False)
"""Each folder in which setup has written the search scripts."""
_COMMANDS = ("search", "recent")


def link_path() -> Path:
    return Path.home() / ".local/bin/episodic"


def is_linked(places: Places) -> bool:
    return link_path().is_symlink() and link_path().readlink() == launcher.stable_path(places)


def link(places: Places) -> Path:
    """Links `episodic` into ~/.local/bin, and returns the path to type.

    A program that already has that name keeps it.
    """
    if not link_path().exists():
        link_path().parent.mkdir(parents=True, exist_ok=True)
        link_path().unlink(missing_ok=True)
        link_path().symlink_to(launcher.stable_path(places))
    return link_path() if is_linked(places) else launcher.stable_path(places)


def runtime_root(places: Places) -> Path:
    named = os.environ.get("EPISODIC_RUNTIME_ROOT")
    return config.expand(named) if named else places.config.parent / "codex-hook-runtime"


def _files(runtime: Path) -> dict[str, Path]:
    return {command: runtime / f"scripts/search/{command}.sh" for command in _COMMANDS}


def ours(runtime: Path) -> list[Path]:
    return [file for file in _files(runtime).values() if file.is_file() and _SIGNATURE.encode() in file.read_bytes()]


def _backup(file: Path, number: int) -> Path:
    return file.with_name(f"{file.name}.backup{f'-{number}' if number else ''}")


def _backups(file: Path) -> int:
    return next(number for number in itertools.count() if not os.path.lexists(_backup(file, number)))


def provide(places: Places) -> list[Path]:
    """Writes the search scripts, backing up any that are not ours. Returns the backups made."""
    runtime, made = runtime_root(places), []
    for command, file in _files(runtime).items():
        if os.path.lexists(file) and file not in ours(runtime):
            made.append(file.rename(_backup(file, _backups(file))))
        program = shlex.quote(str(launcher.stable_path(places)))
        write_atomic(file, os.fsencode(f'#!/bin/sh\n{_SIGNATURE}\nexec {program} {command} "$@"\n'))
        file.chmod(0o700)
    return made


def restore(file: Path) -> None:
    if count := _backups(file):
        _backup(file, count - 1).replace(file)
        return
    file.unlink()
    with suppress(OSError):  # not empty
        for folder in file.parents[:3]:
            folder.rmdir()
