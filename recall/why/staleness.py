"""Links knowledge items to the code that their sessions wrote, and checks whether a checkout still has that code.

The answer depends on this machine's checkout, so it is never stored, and wiki pages do not show it.
"""

import os
import posixpath
from collections import defaultdict
from functools import cache
from typing import TYPE_CHECKING

from lib.memory import Memory
from recall.why import edits, git, lines
from recall.why.checkout import Checkout, Place, top_of
from recall.why.edits import Edit

if TYPE_CHECKING:
    from wiki.knowledge import Item

NOTE = "its code has since been rewritten or removed"
_LEAST_LEFT = 0.25
"""Of the lines behind an item, the share that must be left."""
_LATEST_SESSIONS = 50
_CATCH_UP_SECONDS = 0.2
"""A search or a hook does not wait longer for the table of edits. The worker does the rest."""


def _naming(item: "Item", known: list[Edit]) -> tuple[list[Edit], set[str]]:
    """Returns the edits that wrote the identifiers in an item, with those names; or else the edits of its files."""
    text = f"{item.text} {item.reason}"
    names, files = lines.identifiers(text), lines.file_names(text)
    of_files = [edit for edit in known if posixpath.basename(edit.path) in files]
    writing = [edit for edit in of_files or known if names.intersection(edit.words.split())]
    return writing or of_files, {name for edit in writing for name in names.intersection(edit.words.split())}


class Checker:
    """Checks items against the checkout that holds `folder`, or else the one where their project was last worked on.

    It reads each file once, so make a new one for each request.
    """

    def __init__(self, memory: Memory, folder: str = "") -> None:
        self._memory, self._folder = memory, folder
        self._checkout = cache(self._find_checkout)
        self._edits = cache(self._read_edits)
        self._keys = cache(lambda checkout, path: set(lines.keys(checkout.read(path) or "")))
        self._git = cache(git.run)

    def _find_checkout(self, project: str) -> Checkout | None:
        from recall import projects

        folder = self._folder
        if not (folder and projects.at(self._memory, folder) == project):
            latest = self._memory.visible.fields(
                "meta.cwd", kinds=["session"], project=project, order="-end", limit=_LATEST_SESSIONS
            )
            present = (cwd for cwd in dict.fromkeys(cwd for (cwd,) in latest) if cwd and os.path.isdir(cwd))
            folder = next((cwd for cwd in present if projects.at(self._memory, cwd) == project), "")
        return Checkout(self._memory, top_of(folder) or os.path.realpath(folder)) if folder else None

    def _read_edits(self, episode_id: str) -> list[Edit]:
        if not self._edits.cache_info().currsize:
            edits.TABLE.derived.update(self._memory, _CATCH_UP_SECONDS)
        return edits.of_sessions(self._memory, [episode_id])

    def version(self, project: str) -> float:
        """Returns a value that changes when the project's checkout gets a commit or switches its branch."""
        checkout = self._checkout(project)
        try:
            return os.path.getmtime(f"{checkout.repository.root}/.git/logs/HEAD") if checkout else 0
        except OSError:
            return 0

    def is_stale(self, item: "Item") -> bool:
        """Whether the code behind an item has been rewritten or removed. False if that cannot be told.

        An item that names no code stands for all that its latest session wrote, if it is a fix or a decision.
        """
        if not item.has_project or not item.sources or item.kind == "preference":
            return False
        known = self._edits(item.sources[-1])  # a later session that confirms an item makes it current again
        behind, names = _naming(item, known)
        if not behind and item.kind in ("fix", "decision") and not lines.file_names(item.text):
            behind = known
        if not behind or not (checkout := self._checkout(item.project)):
            return False
        try:
            return self._is_gone(checkout, behind, names, known)
        except OSError:
            return False

    def _is_gone(self, checkout: Checkout, behind: list[Edit], names: set[str], known: list[Edit]) -> bool:
        written: dict[str, set[int]] = defaultdict(set)
        for edit in behind:
            if path := _relative(checkout, edit):
                later = (one.removed for one in known if one.path == edit.path and one.at > edit.at)
                written[path] |= edit.added.difference(*later)
        wanted = set().union(*written.values())
        if not wanted:
            return False
        is_named = not names or any(name in (checkout.read(path) or "") for path in written for name in names)
        if is_named and _is_left(wanted, {key for path in written for key in self._keys(checkout, path)}):
            return False
        if not any(self._has_changed(checkout, path, behind[-1]) for path in written):
            return False
        elsewhere = self._moved_to(checkout, list(written), names)
        if elsewhere and _is_left(
            wanted, {key for path in [*written, *elsewhere] for key in self._keys(checkout, path)}
        ):
            return False
        return not self._is_on_unmerged_branch(checkout, behind[-1], list(written), wanted)

    def _has_changed(self, checkout: Checkout, path: str, edit: Edit) -> bool:
        """Whether the file has changed since the edit. A checkout that is merely behind has no say."""
        file = f"{checkout.top}/{path}"
        if os.path.realpath(edit.path) == os.path.realpath(file):
            return not os.path.exists(file) or os.path.getmtime(file) >= edit.at
        if self._git(checkout.top, "diff-files", "--name-only", "--", path):
            return True
        return float(self._git(checkout.top, "log", "-1", "--format=%ct", "--", path) or 0) >= edit.at

    def _moved_to(self, checkout: Checkout, paths: list[str], names: set[str]) -> list[str]:
        """Returns the files that may have the code now: those with its identifiers, or else the renamed ones."""
        if names:
            patterns = (f"-e{name}" for name in sorted(names))
            return self._git(checkout.top, "grep", "-lzIwF", "--untracked", *patterns).split("\0")[:-1]
        found = []
        for path in paths:
            if not os.path.exists(f"{checkout.top}/{path}"):
                last = self._git(checkout.top, "rev-list", "-1", "HEAD", "--", path).split()
                patches = (patch for commit in git.commits(checkout.top, last) for patch in commit.patches)
                found += [patch.path for patch in patches if patch.old_path == path and patch.path]
        return found

    def _is_on_unmerged_branch(self, checkout: Checkout, edit: Edit, paths: list[str], wanted: set[int]) -> bool:
        """Whether the code is on the session's branch, and has not reached the one that is checked out."""
        episode = self._memory.visible.get(edit.episode)
        name, top = episode.text("git_branch") if episode else "", checkout.top
        for branch in (f"refs/heads/{name}", f"refs/remotes/origin/{name}"):
            if self._git(top, "rev-list", "-1", f"HEAD..{branch}", "--", *paths):
                texts = (self._git(top, "cat-file", "blob", f"{branch}:{path}") for path in paths)
                if _is_left(wanted, set(lines.keys("\n".join(texts)))):
                    return True
        return False


def _is_left(wanted: set[int], present: set[int]) -> bool:
    return len(wanted & present) > _LEAST_LEFT * len(wanted)


def _relative(checkout: Checkout, edit: Edit) -> str | None:
    """Returns the path that an edited file has in a checkout of its project."""
    if (file := os.path.realpath(edit.path)).startswith(f"{checkout.top}/") and top_of(file) in (checkout.top, None):
        return file.removeprefix(f"{checkout.top}/")
    parts = edit.path.split("/")
    for depth in range(2, len(parts)):
        root, path = "/".join(parts[:depth]), "/".join(parts[depth:])
        fits = root == edit.cwd or (edit.cwd.startswith(f"{root}/") and os.path.isdir(f"{checkout.top}/{parts[depth]}"))
        if fits and checkout.place(edit, root) is not Place.ELSEWHERE:
            return path
    return None
