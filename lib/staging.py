"""The local folder where every write lands first. Its layout is the predecessor's."""

import re
from pathlib import Path

from lib.text import nfc

_STAGED = re.compile(r"(.+)__staged(?:__r(\d+))?(\.(?:md|json|jsonl|jsonl\.zst))")
_ENDING = re.compile(r"(?=\.(?:md|json|jsonl|jsonl\.zst)$)")


def file_for(staging: Path, path: str, earlier: int = 0) -> Path:
    """Where a store path waits. `earlier` numbers the versions that a newer one overtook while waiting."""
    name = path.removeprefix("raw/session/").removeprefix("raw/")
    return staging / _ENDING.sub(f"__staged__r{earlier}" if earlier else "__staged", name, count=1)


def path_for(staging: Path, file: Path) -> str | None:
    """The store path that a staged file is bound for."""
    if not file.is_relative_to(staging) or not (match := _STAGED.fullmatch(nfc(file.relative_to(staging).as_posix()))):
        return None
    name = match[1] + match[3]
    if name.startswith(("facts/", "edits/")):
        return name
    return f"raw/session/{name}" if re.match(r"\d{4}-\d\d-\d\d/", name) else f"raw/{name}"


def versions(staging: Path, path: str) -> list[Path]:
    """The files that wait for one store path, oldest first."""
    found: list[Path] = []
    newest = file_for(staging, path)
    if newest.parent.is_dir():
        stem = newest.name.rpartition("__staged")[0]
        found = [file for file in newest.parent.iterdir() if nfc(file.name).startswith(f"{stem}__staged")]
    return sorted((file for file in found if path_for(staging, file) == path), key=_age)


def _age(file: Path) -> float:
    match = _STAGED.fullmatch(file.name)
    return int(match[2]) if match and match[2] else float("inf")


def waiting(staging: Path) -> dict[str, list[Path]]:
    """Every store path that waits, with its files. What is referred to comes before what refers to it."""
    found: dict[str, list[Path]] = {}
    for file in sorted(staging.rglob("[!.]*__staged*"), key=_age):
        if path := path_for(staging, file):
            found.setdefault(path, []).append(file)
    return dict(sorted(found.items(), key=lambda item: (item[0].endswith(".md"), item[0])))
