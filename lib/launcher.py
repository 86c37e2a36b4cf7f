"""Our own copy of the plugin, whose `bin/episodic` outlasts every update, checkout and wheel.

Timers, MCP entries and the clients' folder marketplace point here. The copy holds only what a release holds, since
a client would copy a checkout whole, git-ignored files and all.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from lib import locks
from lib.files import write_atomic
from lib.memory import Memory
from lib.places import ROOT, Places
from lib.text import version_order

_MANIFEST = ".claude-plugin/plugin.json"
_FOLDERS = ("bin", "forget", "hooks", "lib", "recall", "recording", "references", "serve", "session", "skills", "wiki")
_PATTERNS = (
    *(f"{folder}/**/[!.]*" for folder in _FOLDERS),
    "CHANGELOG.md",
    "requirements*.txt",
    ".codex-plugin/*",
    ".claude-plugin/*",
)


def tree(places: Places) -> Path:
    return places.data / "plugin"


def stable_path(places: Places) -> Path:
    return tree(places) / "bin/episodic"


def version(root: Path = ROOT) -> str:
    """Returns the version of the release at `root`, or "" if no complete one is there."""
    try:
        return str(json.loads((root / _MANIFEST).read_bytes())["version"])
    except (OSError, ValueError, KeyError):
        return ""


def is_own_environment(places: Places) -> bool:
    """Whether bin/episodic built the environment that we run in."""
    return Path(sys.prefix).resolve().is_relative_to(places.cache.resolve())


def ensure(places: Places) -> Path:
    """Brings the copy up to this release, never down, and returns the stable path."""
    copy = tree(places)
    with locks.hold(places.state, "launcher"):
        if copy.resolve() != ROOT and version_order(version(copy)) <= version_order(version()):
            _record_interpreter(places)
            _copy_release(copy)
    return stable_path(places)


def follow_update(memory: Memory) -> bool:
    """Updates the copy, if there is one and it is of an older release. The worker runs it."""
    if (copied := version(tree(memory.places))) and version_order(copied) < version_order(version()):
        ensure(memory.places)
    return False


def _record_interpreter(places: Places) -> None:
    """Has the copy use our Python for as long as that exists, if it is a wheel's or EPISODIC_PYTHON's."""
    file = tree(places) / ".python"
    if is_own_environment(places):
        file.unlink(missing_ok=True)
    else:
        write_atomic(file, f"{sys.executable}\n".encode())


def _released(root: Path) -> Iterator[Path]:
    for pattern in _PATTERNS:
        for file in root.glob(pattern):
            if file.is_file() and file.parent.name != "__pycache__":
                yield file.relative_to(root)


def _copy_release(copy: Path) -> None:
    """Copies the release file by file, so that a running hook never misses one.

    The manifest goes last, so an interrupted copy is repeated.
    """
    names = sorted(_released(ROOT), key=lambda name: name == Path(_MANIFEST))
    for name in set(_released(copy)) - set(names):
        (copy / name).unlink()
    for name in names:
        source, target = ROOT / name, copy / name
        if not target.exists() or target.read_bytes() != source.read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copy(source, target.with_name(f".{target.name}.new"))).replace(target)
