"""The local folder where every write lands first. Its layout is the predecessor's."""

import math
import os
import re
from pathlib import Path

from lib.text import nfc

_STAGED = re.compile(r"(.+)__staged(?:__r(\d+))?(\.(?:md|json|jsonl|jsonl\.zst))")
_ENDING = re.compile(r"(?=\.(?:md|json|jsonl|jsonl\.zst)$)")


def _path_of(name: str) -> str:
    if name.startswith("raw/") or (name.startswith(("facts/", "edits/")) and name.endswith(".json")):
        return name
    return f"raw/session/{name}" if re.match(r"\d{4}-\d\d-\d\d/", name) else f"raw/{name}"


def file_for(staging: Path, path: str, earlier: int = 0) -> Path:
    """Where a store path waits. `earlier` numbers the versions that a newer one overtook while waiting."""
    short = path.removeprefix("raw/session/" if path.startswith("raw/session/") else "raw/")
    name = short if _path_of(short) == path else path  # the short form of an unusual path would mean another
    return staging / _ENDING.sub(f"__staged__r{earlier}" if earlier else "__staged", name, count=1)


def path_for(staging: Path, file: Path) -> str | None:
    """The store path that a staged file is bound for."""
    if not file.is_relative_to(staging) or not (match := _STAGED.fullmatch(nfc(file.relative_to(staging).as_posix()))):
        return None
    return _path_of(match[1] + match[3])


def versions(staging: Path, path: str) -> list[Path]:
    """The files that wait for one store path, oldest first."""
    newest = file_for(staging, path)
    stem = newest.name.rpartition("__staged")[0] + "__staged"
    try:
        found = [newest.parent / name for name in os.listdir(newest.parent) if nfc(name).startswith(stem)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted((file for file in found if path_for(staging, file) == path), key=_age)


def next_earlier(staging: Path, path: str) -> Path:
    """Where the newest version goes when it is overtaken: after every other, whichever have left meanwhile."""
    taken = [age for age in map(_age, versions(staging, path)) if age != math.inf]
    return file_for(staging, path, int(max(taken, default=0)) + 1)


def _age(file: Path) -> float:
    match = _STAGED.fullmatch(file.name)
    return int(match[2]) if match and match[2] else math.inf


def waiting(staging: Path) -> dict[str, list[Path]]:
    """Every store path that waits, with its files. Edits, facts and snapshots come before episodes."""
    found: dict[str, list[Path]] = {}
    files = (Path(folder, name) for folder, _, names in os.walk(staging) for name in names if name[0] != ".")
    for file in sorted(files, key=_age):
        if path := path_for(staging, file):
            found.setdefault(path, []).append(file)
    return dict(sorted(found.items(), key=lambda item: (item[0].endswith(".md"), item[0])))
