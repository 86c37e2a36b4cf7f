"""Reads the History databases of Chrome-family browsers. Private windows write nothing there."""

import os
import shutil
import sqlite3
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from lib import config
from lib.errors import Problem
from lib.memory import Memory
from recording.activity import state
from recording.activity.events import Event

_FOLDERS = {
    "Chrome": ("Google/Chrome", "google-chrome"),
    "Edge": ("Microsoft Edge", "microsoft-edge"),
    "Brave": ("BraveSoftware/Brave-Browser",),
    "Vivaldi": ("Vivaldi", "vivaldi"),
    "Opera": ("com.operasoftware.Opera", "opera"),
    "Arc": ("Arc/User Data",),
    "Chromium": ("Chromium", "chromium"),
}
_PARENTS = ("Library/Application Support", ".config", "snap/*/common", ".var/app/*/config")
_NOT_THE_USERS = ("Guest Profile", "System Profile")
_SUFFIXES = ("", "-journal", "-wal")
_COPY_TRIES = 3
_SECONDS_BEFORE_1970 = 11_644_473_600

# Left out: visits that were synced, imported or added by an extension (a source other than 1), frames (transitions 3
# and 4), and the hops of a redirect (which start or continue a chain, 0xD0000000, and do not end it, 0x20000000).
_VISITS = """
SELECT visit_time, last_visit_time, title, urls.url FROM visits JOIN urls ON urls.id = visits.url
WHERE visit_time >= ? AND visit_time < ? AND visits.id NOT IN (SELECT id FROM visit_source WHERE source != 1)
  AND coalesce(originator_cache_guid, '') = '' AND NOT hidden AND transition & 0xFF NOT IN (3, 4)
  AND (transition & 0x20000000 OR NOT transition & 0xD0000000)
"""


class Denied(Problem):
    """The system does not let us read a profile, and only the user can change that."""


class History(NamedTuple):
    file: Path
    app: str
    scratch: Path
    unwatched: tuple[tuple[float, float], ...] = ()
    """A page has one title, that of its last visit. If that fell in one of these times, the title is left out."""

    @property
    def name(self) -> str:
        return f"{self.app}'s history in {self.file}"

    def check(self) -> None:
        list(self.read(0, 0))

    def read(self, since: float, until: float) -> Iterator[Event]:
        for visited, titled, title, url in self._rows(since, until):
            at = _moment(visited)
            is_watched = not any(start <= _moment(titled) < end for start, end in self.unwatched)
            yield Event(at, at, self.app, title if title and is_watched else "", url or "", "visit", private=False)

    def _rows(self, since: float, until: float) -> list[tuple[int, int, str | None, str | None]]:
        """Reads the visits from a copy of the database, since a running browser holds its lock.

        The copy is deleted at once.
        """
        bounds = [round((moment + _SECONDS_BEFORE_1970) * 1e6) for moment in (since, until)]
        try:
            self.scratch.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder, closing(self._copy(Path(folder))) as db:
                db.text_factory = lambda data: data.decode(errors="replace")
                return db.execute(_VISITS, bounds).fetchall()
        except PermissionError:
            raise Denied(f"{self.name} may not be read; {_permission_to_grant()}.") from None
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise Problem(f"{self.name} cannot be read ({cause}); check `activity_browser_profiles`.") from None

    def _copy(self, folder: Path) -> sqlite3.Connection:
        """Copies and opens the database with its journal, by which SQLite undoes a write that was half done."""
        for _ in range(_COPY_TRIES):
            before = self._stamps()
            for suffix in _SUFFIXES:
                (folder / f"History{suffix}").unlink(missing_ok=True)
                if not suffix or suffix in before:
                    shutil.copyfile(f"{self.file}{suffix}", folder / f"History{suffix}")
            if before == self._stamps():
                return sqlite3.connect(folder / "History")
        raise Problem(f"{self.name} kept changing while it was read; it will be tried again.")

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for suffix in _SUFFIXES:
            with suppress(FileNotFoundError):
                status = Path(f"{self.file}{suffix}").stat()
                stamps[suffix] = (status.st_mtime_ns, status.st_size)
        return stamps


def _permission_to_grant() -> str:
    if sys.platform == "darwin":
        return "give your terminal or agent's app Full Disk Access in System Settings > Privacy & Security"
    return "give your user the right to read it"


def _moment(microseconds: int) -> float:
    return microseconds / 1e6 - _SECONDS_BEFORE_1970


def profiles(memory: Memory) -> list[History]:
    """Returns the histories that `activity_browser_profiles` names, or else all that are in the usual places."""
    if named := memory.config.activity_browser_profiles:
        files = [file for path in map(config.expand, named) for file in _within(path) or [_file_of(path)]]
    else:
        parents = [parent for pattern in _PARENTS for parent in Path.home().glob(pattern)]
        folders = [parent / name for parent in parents for names in _FOLDERS.values() for name in names]
        files = list({_identity(file): file for folder in folders for file in _within(folder)}.values())
    return [History(file, _browser(file), state.scratch(memory)) for file in files]


def _within(folder: Path) -> list[Path]:
    """Returns the histories in a browser's folder. A denied folder counts as holding one, so that it is reported."""
    try:
        profiles = [folder, *sorted(folder.iterdir())]
    except OSError as error:
        return [_file_of(folder)] if isinstance(error, PermissionError) else []
    return [one / "History" for one in profiles if one.name not in _NOT_THE_USERS and _may_exist(one / "History")]


def _may_exist(file: Path) -> bool:
    try:
        return stat.S_ISREG(file.stat().st_mode)
    except OSError as error:
        return isinstance(error, PermissionError)


def _identity(file: Path) -> int | str:
    """Returns a key that is equal for two spellings of one file, since macOS finds both `Chromium` and `chromium`."""
    try:
        return file.stat().st_ino
    except OSError:
        return str(file).lower()


def _file_of(path: Path) -> Path:
    return path if path.name == "History" or os.path.isfile(path) else path / "History"


def _browser(file: Path) -> str:
    return next((app for app, names in _FOLDERS.items() if any(f"/{name}" in str(file) for name in names)), "Chromium")
