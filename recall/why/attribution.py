"""Gives the lines of a commit, or of a file, to the edits that wrote them."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from recall.why import edits, git, lines
from recall.why.checkout import Checkout, Place
from recall.why.edits import Edit
from recall.why.git import Commit, Origin, Patch

_CLOCK_SLACK_SECONDS = 60
_LEAST_COVERAGE = 0.2
"""Of an edit's lines, the share that a patch must have. With fewer, they only happen to be alike."""
_LEAST_COVERAGE_MOVED, _FEWEST_LINES_MOVED = 0.5, 4
"""For code that a session wrote under another file name. The share is of the edit or the patch, whichever is less."""
_LEAST_KEPT = 0.9
_FEWEST_CHARACTERS = 20
"""That must match if nothing else says that the session worked on this repository."""
_JUST_BEFORE_SECONDS = 1800
"""An edit that a commit this soon has, under the same path, is no coincidence."""
_LEAST_EXPLAINED, _RECENT_SECONDS = 0.25, 86400
"""If sessions wrote less of a commit, only recent ones count. The others' lines were just moved or repeated."""
_TOUCH_UP_SECONDS = 7200
_LEAST_SHARE = 0.1
"""Of the lines that the first session wrote in a commit, the share for which another is named too."""


@dataclass
class Author:
    """A session, and its part in the code that was asked about."""

    episode: str
    calls: Counter[str] = field(default_factory=Counter)
    """How many of the lines each tool call wrote."""
    code: list[str] = field(default_factory=list)
    commits: dict[str, None] = field(default_factory=dict)
    at: float = 0
    is_revised: bool = False
    """Its lines are not the ones that the commit added, but the ones that it replaced."""


class Authors:
    def __init__(self) -> None:
        self._found: dict[str, Author] = {}

    def add(self, source: Edit | edits.Committed, commit: str, line: str | None = None) -> None:
        author = self._found.setdefault(source.episode, Author(source.episode))
        author.calls[source.call] += line is not None
        author.code += [] if line is None else [line]
        author.commits |= dict.fromkeys([commit] if commit else [])
        author.at = max(author.at, source.at)

    def ranked(self) -> list[Author]:
        return sorted(self._found.values(), key=lambda author: (-len(author.code), -author.at))


def _root(edit: Edit, paths: Collection[str]) -> tuple[str, str] | None:
    """Splits an edit's path into a checkout's folder and one of these paths."""
    return next(((edit.path[: -len(path) - 1], path) for path in paths if edit.path.endswith(f"/{path}")), None)


def _repeats(whole: Edit, earlier: Edit) -> bool:
    """Whether a file that was written anew keeps what an earlier edit wrote."""
    return len(whole.added & earlier.added) >= _LEAST_KEPT * len(earlier.added)


class _Writers:
    """The edit that wrote each line of one patch."""

    def __init__(self, checkout: Checkout, commit: Commit, patch: Patch, known: list[Edit]) -> None:
        self._checkout, self._commit, self._patch = checkout, commit, patch
        self._added = {lines.key(line): line for line in patch.added.values()}
        self._removed = {lines.key(line): line for line in patch.removed}
        self._until = max(commit.authored, commit.committed) + _CLOCK_SLACK_SECONDS
        self._certain: set[str] = set()
        fitting = list(self._fitting(known))
        if not fitting and (commit.hash or not patch.old_path):
            fitting = list(self._moved())
        self.adding: dict[int, Edit] = {}
        for edit in (fitting := sorted(fitting, key=self._precedence)):
            kept = {one for one in set(self.adding.values()) if edit.is_whole and _repeats(edit, one)}
            self.adding |= {key: edit for key in edit.added & self._added.keys() if self.adding.get(key) not in kept}
        self.removing = {key: edit for edit in fitting for key in edit.removed & self._removed.keys()}
        self._clipped = [edit for edit in fitting if edit.is_clipped]

    def _precedence(self, edit: Edit) -> tuple[bool, int, float]:
        """Orders edits that have the same line, the likeliest writer last.

        That is the last one on the day before the commit. Next come those that an amend or a squash brought in.
        """
        age, is_certain = self._commit.authored - edit.at, edit.episode in self._certain
        if age < -_CLOCK_SLACK_SECONDS:
            return is_certain, 1, -edit.at
        return is_certain, 2 if age <= _RECENT_SECONDS else 0, edit.at

    def _fitting(self, known: list[Edit]) -> Iterator[Edit]:
        by_session = defaultdict(list)
        for edit in known:
            if edit.at <= self._until and (split := _root(edit, self._patch.paths)):
                by_session[edit.episode, *split].append(edit)
        for (episode, root, path), own in by_session.items():
            if not (matching := list(self._matching(own))):
                continue
            place = self._checkout.place(matching[0], root)
            if place is Place.HERE:
                self._certain.add(episode)
            if place is Place.HERE or (place is Place.UNKNOWN and self._is_likely_here(matching, root, path)):
                yield from matching

    def _is_likely_here(self, matching: list[Edit], root: str, path: str) -> bool:
        if any(0 <= self._commit.authored - edit.at <= _JUST_BEFORE_SECONDS for edit in matching):
            return True
        if self._characters(matching) < _FEWEST_CHARACTERS:
            return False
        return self._checkout.has_files_of(matching[0].episode, root, path, self._commit.hash)

    def _matching(self, own: list[Edit]) -> Iterator[Edit]:
        """Yields a session's edits of one file that the patch has, but for lines that the session changed again."""
        for number, edit in enumerate(own):
            added, removed = edit.added & self._added.keys(), edit.removed & self._removed.keys()
            if not added and not removed:
                continue
            lasting = edit.added.difference(*(later.removed for later in own[number + 1 :])) | added
            older = edit.removed.difference(*(earlier.added for earlier in own[:number])) | removed
            if edit.is_whole and self._patch.old_path:  # the patch lacks the lines that it left as they were
                is_covered = 2 * len(added) > len(self._added.keys() - {0}) and self._is_in_file(edit)
            else:
                is_covered = False
            if is_covered or len(added) + len(removed) >= _LEAST_COVERAGE * (len(lasting) + len(older)):
                yield edit

    def _is_in_file(self, edit: Edit) -> bool:
        """Whether this edit wrote the file as it was after the commit, and not as it was before."""
        top, path, commit = self._checkout.top, self._patch.path, self._commit.hash
        text = git.run(top, "cat-file", "blob", f"{commit}:{path}") if commit else self._checkout.read(path) or ""
        is_before = len(edit.added & (self._removed.keys() - self._added.keys())) > len(self._removed) / 2
        return not is_before and len(edit.added.intersection(lines.keys(text))) >= _LEAST_KEPT * len(edit.added)

    def _characters(self, matching: list[Edit]) -> int:
        added = {self._added[key] for edit in matching for key in edit.added & self._added.keys()}
        removed = {self._removed[key] for edit in matching for key in edit.removed & self._removed.keys()}
        return sum(len(line.strip().encode()) for line in added | removed)

    def _moved(self) -> Iterator[Edit]:
        """Yields recent edits whose lines the patch has, though they were made to another file of this repository."""
        if len(self._added) < _FEWEST_LINES_MOVED:
            return
        checkout, commit = self._checkout, self._commit
        for edit in checkout.latest_edits(commit.authored - _RECENT_SECONDS if commit.hash else 0, self._until):
            shared = len(edit.added & self._added.keys())
            if shared < max(_FEWEST_LINES_MOVED, _LEAST_COVERAGE_MOVED * min(len(edit.added), len(self._added))):
                continue
            root = checkout.top if edit.path.startswith(f"{checkout.top}/") else edit.cwd
            place = checkout.place(edit, root) if edit.path.startswith(f"{root}/") else Place.ELSEWHERE
            is_likely = place is Place.UNKNOWN and commit.hash and self._is_likely_here([edit], root, "")
            if place is Place.HERE or is_likely:
                yield edit

    def of_line(self, number: int) -> Edit | None:
        """Returns the edit that wrote a line of the new file. A short line goes with the nearest longer one."""
        added = self._patch.added
        if number not in added:
            return None
        if key := lines.key(added[number]):
            return self.adding.get(key) or self._in_clipped_middle(number)
        for step in (-1, 1):
            near = number + step
            while near in added and not lines.key(added[near]):
                near += step
            if near in added:
                return self.of_line(near)
        return None

    def _in_clipped_middle(self, number: int) -> Edit | None:
        for edit in reversed(self._clipped):
            own = [at for at, line in self._patch.added.items() if lines.key(line) in edit.added]
            if own and own[0] < number < own[-1]:
                return edit
        return None


def _writing(checkout: Checkout, commit: Commit) -> list[Author]:
    authors, known = Authors(), defaultdict(list)
    for edit in edits.of_files(checkout.memory, {path for patch in commit.patches for path in patch.paths}):
        known[os.path.basename(edit.path)].append(edit)
    for patch in commit.patches:
        own = [edit for file in {os.path.basename(path) for path in patch.paths} for edit in known[file]]
        writers = _Writers(checkout, commit, patch, own)
        for by_key, changed in ((writers.adding, patch.added.values()), (writers.removing, patch.removed)):
            for line in dict.fromkeys(changed):
                if writer := by_key.get(lines.key(line)):
                    authors.add(writer, commit.hash, line)
    ranked = authors.ranked()
    return [author for author in ranked if len(author.code) >= _LEAST_SHARE * len(ranked[0].code)]


def _revised(checkout: Checkout, commit: Commit) -> list[Author]:
    """Returns the sessions whose fresh work a commit touches up: it does little but replace lines that they wrote."""
    authors, added, removed = Authors(), 0, 0
    fresh = checkout.latest_edits(commit.authored - _TOUCH_UP_SECONDS, commit.authored)
    for patch in commit.patches:
        splits = ((edit, split) for edit in fresh if (split := _root(edit, patch.paths)))
        own = [edit for edit, (root, _) in splits if checkout.place(edit, root) is not Place.ELSEWHERE]
        writers = {key: edit for edit in own for key in edit.added}
        added += sum(map(bool, map(lines.key, patch.added.values())))
        for line in filter(lines.key, patch.removed):
            removed += 1
            if writer := writers.get(lines.key(line)):
                authors.add(writer, commit.hash, line)
    ranked = [replace(author, is_revised=True) for author in authors.ranked()]
    return ranked if 2 * sum(len(author.code) for author in ranked) >= max(added, removed) else []


def of_commit(checkout: Checkout, name: str) -> list[Author]:
    """Returns the sessions that wrote a commit's lines. If few are explained, the one that made it comes first."""
    for commit in git.commits(checkout.top, [name]):
        writing = _writing(checkout, commit)
        size = sum(len({*map(lines.key, [*patch.added.values(), *patch.removed])} - {0}) for patch in commit.patches)
        if writing and sum(len(author.code) for author in writing) >= _LEAST_EXPLAINED * size:
            return writing
        makers = Authors()
        for made in edits.making(checkout.memory, commit):
            makers.add(made, name)
        recent = {author.episode: author for author in writing if commit.authored - author.at <= _RECENT_SECONDS}
        return [*(recent.pop(maker.episode, maker) for maker in makers.ranked()), *recent.values()] or _revised(
            checkout, commit
        )
    return []


def of_lines(checkout: Checkout, path: str, text: list[str], first: int, last: int) -> list[Author]:
    """Returns the sessions that wrote a range of a file's lines, which are `text`."""
    numbers = range(first, last + 1)
    origins = git.blame(checkout.top, path, first, last) or {n: Origin(git.UNCOMMITTED, path, n) for n in numbers}
    paths, hashes = {path, *(one.path for one in origins.values())}, {one.commit for one in origins.values()}
    known = edits.of_files(checkout.memory, paths)
    commits = git.commits(checkout.top, hashes - {git.UNCOMMITTED}, paths)
    commits += [git.uncommitted(checkout.top, path, text)] if git.UNCOMMITTED in hashes else []
    writers = {(c.hash, patch.path): _Writers(checkout, c, patch, known) for c in commits for patch in c.patches}
    authors, unexplained = Authors(), []
    for number, origin in origins.items():
        of_patch = writers.get((origin.commit, origin.path if origin.commit else path))
        if writer := of_patch and of_patch.of_line(origin.number):
            authors.add(writer, origin.commit, text[number - 1])
        else:
            unexplained.append(number)
    if unexplained:
        # The commit may only have moved or reformatted the line. If the file has it once, its content is enough.
        whole = Commit(git.UNCOMMITTED, math.inf, math.inf, [])
        by_content = _Writers(
            checkout, whole, Patch(min(paths - {path}, default=path), path, dict(enumerate(text))), known
        )
        counts, times = Counter(map(lines.key, text)), {commit.hash: commit.committed for commit in commits}
        for number in unexplained:
            key, commit = lines.key(text[number - 1]), origins[number].commit
            writer = by_content.adding.get(key) if counts[key] == 1 else None
            if writer and not writer.is_whole and writer.at <= times.get(commit, math.inf):
                authors.add(writer, commit, text[number - 1])
    return authors.ranked()


def of_file(checkout: Checkout, path: str, text: list[str]) -> list[Author]:
    """Returns the sessions that wrote a file's lines, and then those whose changes to it have not lasted."""
    found = of_lines(checkout, path, text, 1, len(text)) if text else []
    named, others = {author.episode for author in found}, Authors()
    for edit in edits.of_files(checkout.memory, [path]):
        if (
            edit.episode not in named
            and (split := _root(edit, [path]))
            and checkout.place(edit, split[0]) is Place.HERE
        ):
            others.add(edit, git.UNCOMMITTED)
    return found + others.ranked()
