"""Finds the folders of further Claude Code and Codex accounts, such as `~/.claude-work`."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from lib.config import Config, expand
from lib.places import claude_home, codex_home
from session.readers import claude, codex
from session.readers.found import Found

_USUAL_NAMES = (".claude*", ".codex*", ".config/claude*", ".config/codex*")


def _own() -> set[str]:
    return {os.path.realpath(claude_home()), os.path.realpath(codex_home())}


def added(config: Config) -> list[Path]:
    """Returns the folders in `account_folders`, each once, without those that are read anyway."""
    by_target, own = {os.path.realpath(path): path for path in map(expand, config.account_folders)}, _own()
    return [path for target, path in by_target.items() if target not in own]


def sessions(folder: Path) -> Iterator[Found]:
    """Yields the sessions in an account's folder, whichever of the two clients it belongs to."""
    yield from claude.sessions(sorted(claude.files(folder)))
    yield from codex.sessions(sorted(codex.files(folder)))


def _has_own_sessions(folder: Path, read: set[str]) -> bool:
    """Whether it holds a transcript. Accounts may share theirs through a link, and then it does not count."""
    first = next(claude.files(folder), None) or min(codex.files(folder), default=None)
    return first is not None and read.isdisjoint(map(str, first.resolve().parents))


def notices(config: Config) -> list[str]:
    """Returns a message about accounts' folders that are not read, and one for each added folder that is missing."""
    listed = added(config)
    read = _own() | set(map(os.path.realpath, listed))
    near = sorted(path for name in _USUAL_NAMES for path in Path.home().glob(name) if os.path.isdir(path))
    unread = [f"~/{path.relative_to(Path.home())}" for path in near if _has_own_sessions(path, read)]
    found = [f"`account_folders` names {path}, which is no folder." for path in listed if not os.path.isdir(path)]
    if unread:
        value = shlex.quote(",".join([*config.account_folders, *unread]))
        found.append(
            f"The sessions in {' and '.join(unread)} are not read. To add them, run "
            f"`episodic config set account_folders {value}`, then `episodic import`."
        )
    return found
