"""The local folder where every write lands first. Its layout is version 3's."""

import math
import os
import re
from pathlib import Path

from lib.files import write_all, write_atomic
from lib.formats import layout
from lib.text import nfc

_STAGED = re.compile(r"(.+)__staged(?:__r(\d+))?(\.(?:md|json|jsonl|jsonl\.zst))")
_ENDING = re.compile(r"(?=\.(?:md|json|jsonl|jsonl\.zst)$)")


def _path_of(name: str) -> str:
    if name.startswith("raw/") or (name.startswith(("facts/", "edits/")) and name.endswith(".json")):
        return name
    return f"raw/session/{name}" if re.match(r"\d{4}-\d\d-\d\d/", name) else f"raw/{name}"


def _name(path: str, earlier: int = 0) -> str:
    short = path.removeprefix("raw/session/" if path.startswith("raw/session/") else "raw/")
    name = short if _path_of(short) == path else path  # the short form of an unusual path would mean another
    return _ENDING.sub(f"__staged__r{earlier}" if earlier else "__staged", name, count=1)


def file_for(staging: Path, path: str, earlier: int = 0) -> Path:
    """Where a store path waits. `earlier` numbers the versions that a newer one overtook while waiting."""
    return staging / _name(path, earlier)


def path_for(staging: Path, file: Path) -> str | None:
    """The store path that a staged file is bound for."""
    found = file.is_relative_to(staging) and _identify(file.relative_to(staging).as_posix())
    return found[0] if found else None


def _identify(name: str) -> tuple[str, float] | None:
    """From a name below staging: the store path, and the version's number, which is infinite for the newest."""
    match = _STAGED.fullmatch(nfc(name))
    return match and (_path_of(match[1] + match[3]), int(match[2]) if match[2] else math.inf)


def _numbered(staging: Path, path: str) -> list[tuple[float, Path]]:
    folder, _, newest = _name(path).rpartition("/")
    stem = newest.rpartition("__staged")[0]
    try:
        names = [os.path.join(folder, name) for name in os.listdir(staging / folder) if nfc(name).startswith(stem)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted((found[1], staging / name) for name in names if (found := _identify(name)) and found[0] == path)


def versions(staging: Path, path: str) -> list[Path]:
    """The files that wait for one store path, oldest first."""
    return [file for _, file in _numbered(staging, path)]


def put(staging: Path, path: str, data: bytes) -> None:
    """Writes a staged file. An episode's waiting version is kept as an earlier one. Hold the lock `staging`."""
    write_atomic(_make_room(staging, path, data), data)


def put_all(staging: Path, files: dict[str, bytes]) -> None:
    """Does `put` for many store paths at once."""
    write_all({str(_make_room(staging, path, data)): data for path, data in files.items()})


def _make_room(staging: Path, path: str, data: bytes) -> Path:
    file = file_for(staging, path)
    if layout.area(path) == "episode" and file.exists() and (earlier := file.read_bytes()) != data:
        write_atomic(next_earlier(staging, path), earlier)
    return file


def next_earlier(staging: Path, path: str) -> Path:
    """Where the newest version goes when it is overtaken: after every other, whichever have left meanwhile."""
    taken = [number for number, _ in _numbered(staging, path) if number != math.inf]
    return file_for(staging, path, int(max(taken, default=0)) + 1)


def waiting(staging: Path) -> dict[str, list[Path]]:
    """Every store path that waits, with its files, oldest first. Edits, facts and snapshots come before episodes."""
    files = []
    for folder, _, names in os.walk(staging):
        below = os.path.relpath(folder, staging)
        for name in (os.path.normpath(f"{below}/{name}") for name in names if name[0] != "."):
            if found := _identify(name):
                files.append((found[0].endswith(".md"), *found, name))
    by_path: dict[str, list[Path]] = {}
    for _is_episode, path, _number, name in sorted(files):
        by_path.setdefault(path, []).append(staging / name)
    return by_path
