"""A client's settings file, in which only our entry ever changes."""

import json
import re
import stat
import subprocess
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lib import programs
from lib.errors import Problem
from lib.files import write_atomic
from lib.text import clip, one_line
from serve.clients.entry import NAME, ServerEntry, is_ours, is_over_http, renewed, snippet

_PATIENCE_SECONDS = 60


class CannotEdit(Problem):
    """The file cannot be changed safely. The message is only the cause, since the cure depends on the command."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return dict(pairs)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise CannotEdit(f"{path} cannot be read ({error.strerror})") from None


def load(path: Path) -> dict[str, Any]:
    is_toml = path.suffix == ".toml"
    try:
        text = _read(path).decode("utf-8-sig")
        values = (
            tomllib.loads(text) if is_toml else json.loads(text.strip() or "{}", object_pairs_hook=_without_repeats)
        )
    except (ValueError, RecursionError) as error:
        raise CannotEdit(f"{path} is not {'valid TOML' if is_toml else 'plain JSON'} in UTF-8 ({error})") from None
    if not isinstance(values, dict):
        raise CannotEdit(f"{path} does not hold a JSON object")
    return values


def _in_style(values: dict[str, Any], before: bytes) -> bytes:
    """Encodes the values with the indentation and line ends that the file had, so that a diff shows our entry alone."""
    indent = re.search(rb"\n([ \t]+)\S", before)
    text = json.dumps(values, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    return (text.replace("\n", "\r\n") if b"\r\n" in before else text).encode("utf-8", "backslashreplace")


@dataclass(frozen=True)
class SettingsFile:
    """A JSON settings file that we edit ourselves."""

    path: Path
    section: str = "mcpServers"
    extra: ServerEntry = field(default_factory=dict)
    """What this client wants in every entry."""
    successor_of: Path | None = None
    """An older file that the client copies only while this one is absent, so we must copy it too."""

    @property
    def backup(self) -> Path:
        return self.path.with_name(f"{self.path.name}.{NAME}.bak")

    def to_paste(self, entry: ServerEntry) -> str:
        if self.path.suffix == ".toml":
            import tomli_w

            return tomli_w.dumps({self.section: {NAME: entry}})
        return snippet(self.extra | entry, self.section)

    def _servers(self, values: dict[str, Any]) -> dict[str, Any]:
        servers = values.get(self.section) or {}
        if not isinstance(servers, dict):
            raise CannotEdit(f"`{self.section}` in {self.path} does not hold servers by name")
        return servers

    def _named(self) -> Any:
        """Returns the entry that has our name. A file that never mentions us is not parsed."""
        return self._servers(load(self.path)).get(NAME) if NAME.encode() in _read(self.path) else None

    def entry(self) -> ServerEntry | None:
        """Returns our entry, if it is there."""
        return found if is_ours(found := self._named()) else None

    def has_http_entry(self) -> bool:
        """Whether the user added our server over HTTP. That entry is theirs, and is never changed."""
        return is_over_http(self._named())

    def add(self, entry: ServerEntry) -> bool:
        """Adds or updates our entry. False if nothing had to change."""
        values = load(self.successor_of if self.successor_of and not self.path.exists() else self.path)
        old = self._servers(values).get(NAME)
        if is_over_http(old):
            return False
        if old is not None and not is_ours(old):
            raise CannotEdit(f"{self.path} already has another server called {NAME}")
        entry = renewed(old, self.extra | entry)
        if entry == old and self.path.exists():
            return False
        self._change(values, entry)
        return True

    def remove(self) -> bool:
        """Removes our entry. False if it was not there."""
        if present := self.entry() is not None:
            self._change(load(self.path), None)
        return present

    def _change(self, values: dict[str, Any], entry: ServerEntry | None) -> None:
        servers = self._servers(values) | {NAME: entry}
        if entry is None:
            del servers[NAME]
        values = values | {self.section: servers}
        data = _in_style(values, _read(self.path))
        with suppress(CannotEdit):  # if nothing else has changed since, the file becomes exactly what it was
            if entry is None and (earlier := _read(self.backup)) and {self.section: {}} | load(self.backup) == values:
                data = earlier
        self._back_up()
        self._write(self.path.resolve(), data)  # through a link, since dotfiles are often kept elsewhere

    def _back_up(self) -> None:
        if self.path.exists():
            self._write(self.backup, _read(self.path))

    def _mode(self) -> int:
        return stat.S_IMODE(self.path.stat().st_mode) if self.path.exists() else 0o600

    def _write(self, target: Path, data: bytes) -> None:
        try:
            mode = self._mode()
            write_atomic(target, data)
            target.chmod(mode)
        except OSError as error:
            raise CannotEdit(f"{target} cannot be written ({error.strerror})") from None


@dataclass(frozen=True, kw_only=True)
class ManagedFile(SettingsFile):
    """A settings file that its client keeps rewriting while it runs.

    It is changed through the client's own `mcp` command.
    """

    program: str
    configured: str = ""
    scope: tuple[str, ...] = ()

    def _change(self, values: dict[str, Any], entry: ServerEntry | None) -> None:
        if not (program := programs.find(self.program, self.configured)):
            raise CannotEdit(f"`{self.program}`, which edits {self.path}, is not installed")
        self._back_up()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        mode = self._mode()
        if NAME in self._servers(values):
            self._ask(program, "remove")
        if entry:
            variables = [word for pair in entry.get("env", {}).items() for word in ("--env", "{}={}".format(*pair))]
            self._ask(program, "add", *variables, "--", entry["command"], *entry["args"])
        with suppress(OSError):  # Codex resets it
            self.path.chmod(mode)

    def _ask(self, program: Path, verb: str, *rest: str) -> None:
        command = [str(program), "mcp", verb, *self.scope, NAME, *rest]
        try:
            done = programs.run(command, timeout=_PATIENCE_SECONDS, cwd=Path.home())
        except (OSError, subprocess.TimeoutExpired) as error:
            raise CannotEdit(f"`{self.program} mcp {verb}` did not run ({error})") from None
        if done.returncode:
            raise CannotEdit(f"`{self.program} mcp {verb}` failed ({clip(one_line(done.stderr or done.stdout), 300)})")
