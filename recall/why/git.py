"""Asks git about a checkout. Nothing here writes to the repository."""

import codecs
import math
import os
import re
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lib.errors import BadInput
from lib.text import nfc

UNCOMMITTED = ""
"""Stands for the hash of the changes that are in no commit yet."""
_TIMEOUT_SECONDS = 60
_SETTINGS = ("-c", "core.quotePath=false", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_DIFF = ("-p", "-U0", "-M", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_BLAMED = re.compile(r"([0-9a-f]{40,64}) (\d+) (\d+)")


@dataclass
class Patch:
    """What a commit did to one file. Paths are relative to the checkout, and empty where the file does not exist."""

    old_path: str = ""
    path: str = ""
    added: dict[int, str] = field(default_factory=dict)
    """By their numbers in the new file."""
    removed: list[str] = field(default_factory=list)

    @property
    def paths(self) -> set[str]:
        return {self.old_path, self.path} - {""}


class Commit(NamedTuple):
    hash: str
    authored: float
    committed: float
    """Later than `authored` after an amend, a rebase or a squash."""
    patches: list[Patch]
    subject: str = ""


class Origin(NamedTuple):
    """Where a line was when it was last changed."""

    commit: str
    path: str
    number: int


def run(folder: str, *arguments: str, given: str = "") -> str:
    """Returns git's output, or "" if it fails or is not installed."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *_SETTINGS, "-C", folder, *arguments]
    try:
        done = subprocess.run(
            command, input=os.fsencode(given), capture_output=True, env=inherited, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, ValueError):
        return ""
    except subprocess.TimeoutExpired:
        raise BadInput(f"git took more than {_TIMEOUT_SECONDS} seconds; ask about a few lines of one file.") from None
    return "" if done.returncode else done.stdout.decode(errors="replace")


def resolve(folder: str, name: str) -> str:
    """Returns the full hash of the commit that a name means, or ""."""
    return "" if name.startswith("-") else run(folder, "rev-parse", "-q", "--verify", f"{name}^{{commit}}").strip()


def _path(printed: str) -> str:
    printed = printed.removesuffix("\t")
    if printed.startswith('"'):
        printed = codecs.decode(printed[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
    return nfc(printed)


def _patches(diff: Iterable[str]) -> list[Patch]:
    patches: list[Patch] = []
    number = None
    for line in diff:
        if line.startswith("diff --git "):
            patches.append(Patch())
            number = None
        elif line.startswith("@@") and (hunk := _HUNK.match(line)):
            number = int(hunk[1])
        elif number is not None:
            if line.startswith("-"):
                patches[-1].removed.append(line[1:])
            elif line.startswith(("+", " ")):
                if line[0] == "+":
                    patches[-1].added[number] = line[1:]
                number += 1
        elif line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null":
            setattr(patches[-1], "path" if line[0] == "+" else "old_path", _path(line[4:])[2:])
        elif line.startswith(("rename from ", "rename to ")):
            _, side, name = line.split(" ", 2)
            setattr(patches[-1], "path" if side == "to" else "old_path", _path(name))
    return [patch for patch in patches if patch.paths]


def commits(top: str, hashes: Collection[str], paths: Collection[str] = ()) -> list[Commit]:
    """Returns commits with their patches, or only those of some paths. A merge is compared with its first parent."""
    if not hashes:
        return []
    options = ("--no-walk", "--stdin", "--root", "-m", "--first-parent", "--no-follow", "--format=%x00%H %at %ct %s")
    found = []
    printed = run(top, "log", *options, *_DIFF, "--", *paths, given="\n".join(hashes))
    for part in f"\n{printed}".split("\n\0")[1:]:
        head, *diff = part.split("\n")
        name, authored, committed, subject = head.split(" ", 3)
        found.append(Commit(name, float(authored), float(committed), _patches(diff), subject))
    return found


def uncommitted(top: str, path: str, text: list[str]) -> Commit:
    """Returns a file's changes since the last commit. All of `text` is new if git does not know the file."""
    patches = _patches(run(top, "diff-index", *_DIFF, "HEAD", "--", path).split("\n"))
    return Commit(UNCOMMITTED, math.inf, math.inf, patches or [Patch("", path, dict(enumerate(text, 1)))])


def blame(top: str, path: str, first: int, last: int) -> dict[int, Origin]:
    """Returns the origins of a range of lines, by their numbers. It is empty if git does not know the file."""
    origins, header, name = {}, None, path
    for line in run(top, "blame", "--line-porcelain", "--no-textconv", "-w", f"-L{first},{last}", "--", path).split(
        "\n"
    ):
        if header is None:
            header = _BLAMED.match(line)
        elif line.startswith("filename "):
            name = _path(line.removeprefix("filename "))
        elif line.startswith("\t"):
            origins[int(header[3])] = Origin(header[1] if header[1].strip("0") else UNCOMMITTED, name, int(header[2]))
            header = None
    return origins


def count_existing(top: str, commit: str, paths: Iterable[str]) -> int:
    """Counts the paths that a commit has."""
    asked = "".join(f"{commit}:{path}\n" for path in paths if "\n" not in path)
    return run(top, "cat-file", "--batch-check=%(objecttype)", given=asked).split("\n").count("blob")


def share_history(one: str, other: str) -> bool:
    """Whether two checkouts began with the same commit."""
    first, second = (set(run(top, "rev-list", "--max-parents=0", "HEAD").split()) for top in (one, other))
    return bool(first & second)
