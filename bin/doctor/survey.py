"""`doctor --store`: looks at a whole store. It mends only what can be worked out again, and only if asked."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from bin.doctor import checks, preview
from bin.doctor.checks import CheckResult, Results, Severity
from bin.drain import drain
from bin.tasks import TASKS
from lib import database, locks, markdown
from lib.catalog import fact_files, files, pages, recovery, snapshots, vanished
from lib.files import TEMPORARY
from lib.formats import layout
from lib.memory import Memory
from lib.store import removal, scanning
from lib.store.share import Stamp
from lib.text import nfc
from lib.work import queue_file
from lib.work.tasks import Chore, Priority
from wiki.pages import engine

_CURE = "`episodic doctor --store --apply` mends that"
_CODE = re.compile(r"(?ms)^```.*?^```|`[^`\n]+`")
_NOT_PORTABLE = re.compile(r'[\\:*?"<>|]|[ .](/|$)')
_UPKEEP = (Priority.PURGE, Priority.PUBLISH, Priority.SCAN, Priority.RENDER)
_IRREPLACEABLE = ("heirloom", "inherited")  # what version 3's pages said


class Survey:
    def __init__(self, memory: Memory, apply: bool) -> None:
        self.memory, self.apply = memory, apply
        self.files: dict[str, Stamp] = {}
        self._troubles: dict[str, str] = {}

    def _look(self) -> None:
        scanning.scan(self.memory, tidy=False)
        share = self.memory.share()
        self.files = share.list("", deep=False)
        for folder in layout.FOLDERS:
            self.files |= share.list(folder)
            self._troubles |= share.troubles

    def _shown(self, path: str) -> str:
        """Returns a path as it may be printed.

        An agent is not told the names of private episodes, nor of their copies.
        """
        if (folder := re.match(r"raw/([^/]+)/", path)) and not self.memory.visible.allows(folder[1]):
            return f"a file in raw/{folder[1]}"
        return path if layout.is_nameable(path) else ascii(path)

    def _about(self, path: str, text: str) -> str:
        return f"{self._shown(path)}: {text.rstrip('.')}."

    def catalog(self) -> Results:
        local = self.memory.local
        if not all(map(database.is_sound, (local.catalog, local.queue_folder / queue_file.NAME))):
            if not self.apply:
                yield "failed", f"This machine's catalog or queue is damaged; {_CURE}."
                return
            recovery.repair(self.memory)
            yield "ok", "mended: this machine's damaged catalog or queue was made anew"
        self.memory.share()
        files.clear_stamps(self.memory.db)  # a file can change, and keep its size and time
        self._look()
        yield "ok", f"{self.memory.root} holds {len(self.files)} files"

    def names(self) -> Results:
        by_case = defaultdict(list)
        for path in (path for path in self.files if not layout.is_hidden(path)):
            by_case[path.casefold()].append(path)
            if not layout.is_nameable(path):
                yield "failed", self._about(path, "its name is not UTF-8 text, so it is not read; rename it")
            elif layout.is_copy(path) and path.startswith("wiki/"):
                cure = "notes typed into it are added to its page, so delete it once the page shows them"
                yield "warning", self._about(path, f"a conflict copy; {cure}")
            elif layout.is_copy(path):
                yield "warning", self._about(path, "a conflict copy, which is not read; delete it, or rename it")
            elif _NOT_PORTABLE.search(path):
                yield "warning", self._about(path, "some shares cannot hold this name; rename it")
        for path, why in self._troubles.items():
            if path in self.files:
                yield "warning", self._about(path, why)
        for twins in by_case.values():
            for path in twins[1:]:
                yield "warning", self._about(path, "to macOS, this name and another are the same; rename one")

    def contents(self) -> Results:
        db = self.memory.db
        if kept := vanished.every(db):
            yield "ok", f"files that left the store ({len(kept)}) are kept here; `episodic restore` lists them"
        for path, why in files.unreadable(db).items():
            yield "failed", self._about(path, f"not read: {why}")
        yield from self._other_files()
        for path, key, status in sorted(self.memory.episodes.fields("path", "id", "status", current=False)):
            if status != "superseded":
                cure = "delete one, or the `id` line"
                yield "warning", self._about(path, f"another file stands for its id, {key}; {cure}")
        for (path,) in sorted(self.memory.episodes.fields("path", current=True)):
            if layout.revision(path) and layout.plain(path) not in self.files:
                yield "warning", self._about(path, "an old revision of an episode that is gone; restore or forget it")
        for snapshot in snapshots.orphans(db):
            yield "warning", self._about(snapshot.path, "a snapshot whose episode is gone, or has yet to arrive")

    def _other_files(self) -> Results:
        """Names the files under raw/ that are no notes, and the notes that are not UTF-8."""
        for path in sorted(self.files.keys() - files.unreadable(self.memory.db).keys()):
            if path.startswith("raw/") and not (layout.area(path) or layout.is_hidden(path) or layout.is_copy(path)):
                yield "ok", self._about(path, "not a note, so it is not read")
        for encoding in sorted(self.memory.episodes.label_values("encoding")):
            for (path,) in self.memory.episodes.fields("path", labels={"encoding": encoding}):
                yield "ok", self._about(path, f"read as {encoding}")

    def facts(self) -> Results:
        """Reports the model answers whose episodes are gone, and removes this machine's own.

        A machine publishes its answers before their episodes, so only it can tell that one will never come.
        """
        memory = self.memory
        with locks.hold(memory.places.state, "work"):
            orphans = list(self._orphan_facts())
            unread = any(path.startswith("raw/") for path in files.unreadable(memory.db))
            ours = [path for path in orphans if path.endswith(f".{memory.host}.json") and not unread]
            is_mended = self.apply and removal.remove(memory, ours)
        for path in orphans:
            if path in ours:
                yield self._mendable(path, "a model's answer about an episode that is gone", is_mended)
            else:
                why = "is gone or cannot be read" if unread else "is gone or has yet to arrive; its machine can tell"
                yield "warning", self._about(path, f"a model's answer about an episode that {why}")

    def _orphan_facts(self) -> Iterator[str]:
        """Yields the paths of the facts whose own episode is gone, or all of whose inputs are."""
        db = self.memory.db
        known = self.memory.episodes.ids(retired=True) | {file.episode for file in vanished.every(db)}
        inputs = fact_files.inputs(db)
        for fact in fact_files.find(db):
            missing = inputs.get(fact.path, set()) - known
            if (
                missing
                and fact.type not in _IRREPLACEABLE
                and (fact.subject in missing or missing == inputs[fact.path])
            ):
                yield fact.path

    def _mendable(self, path: str, what: str, is_mended: bool) -> tuple[Severity, str]:
        if is_mended:
            return "ok", f"mended: {self._about(path, what)}"
        return "failed", self._about(path, f"{what}; {'it could not be mended' if self.apply else _CURE}")

    def leftovers(self) -> Results:
        share = self.memory.share()
        temporaries = {path: stamp for path, stamp in self.files.items() if f"/{TEMPORARY}" in f"/{path}"}
        share.await_own_writes()
        for path, stamp in temporaries.items():
            if share.read(path, 1) is None:
                continue
            if not scanning.is_abandoned(share, path, stamp):
                yield "ok", self._about(path, "another machine may be writing it, so it is left alone")
                continue
            if self.apply:
                share.remove(path)
            yield self._mendable(path, "a temporary file that a crash left", self.apply)
        with locks.hold(self.memory.places.state, "staging"):
            staged = list(self.memory.staging.rglob(f"{TEMPORARY}*"))
            for file in staged if self.apply else ():
                file.unlink(missing_ok=True)
        for file in staged:
            yield self._mendable(str(file), "a temporary file that a crash left", self.apply)

    def pages(self) -> Results:
        vanished.mark_mass(self.memory.db)
        if vanished.is_mass(self.memory.db):
            yield "warning", "Pages are left as they are until `episodic restore` has dealt with the vanished files."
            return
        stale = left = preview.page_changes(self.memory)
        if self.apply and stale:
            with locks.hold(self.memory.places.state, "work"):
                engine.WIKI.reset(self.memory)
            for trouble in drain(self.memory, [t for t in TASKS if isinstance(t, Chore) and t.priority in _UPKEEP]):
                yield "failed", trouble
            self._look()
            left = preview.page_changes(self.memory)
        for path, data in stale.items():
            what = "a page with nothing left on it" if data is None else "a page that is missing or stale"
            yield self._mendable(path, what, path not in left)

    def links(self) -> Results:
        for path, target in self._links():
            if target not in self.files and self.memory.share().read(target, 1) is None:
                yield "warning", self._about(path, f"it links to {self._shown(target)}, which is not there")

    def _links(self) -> Iterator[tuple[str, str]]:
        for path, data in pages.every(self.memory.db).items():
            for link in markdown.linked(_CODE.sub("", data.decode(errors="replace"))):
                target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
                if ":" not in link and layout.area(target):
                    yield path, target
        revisions = self.memory.episodes.fields(
            "path", "meta.supersedes", "meta.superseded_by", retired=True, staged=False
        )
        for path, *links in sorted(revisions):
            for link in filter(None, links):
                if layout.area(target := nfc(self.memory.store_path(link))):
                    yield path, target


_SOUND = {
    "catalog": "",
    "names": "every name is one that all machines read alike",
    "contents": "every file can be read, and every episode is there once",
    "facts": "every model answer has its episode",
    "leftovers": "no crash has left anything",
    "pages": "every page is as it would be made now",
    "links": "every link leads to a file",
}


def examine(apply: bool) -> Iterator[CheckResult]:
    """Runs every check of the store.

    Stops after the first check if that one fails: without the store and a sound catalog, the rest would mislead.
    """
    with Memory(ignore_timers=True) as memory:
        survey = Survey(memory, apply)
        for name, sound in _SOUND.items():
            verdict = None
            for finding in checks.findings(name, getattr(survey, name)()):
                verdict = finding.verdict
                yield finding
            if verdict is None:
                yield CheckResult(name, "ok", sound)
            elif verdict == "failed" and name == "catalog":
                return
