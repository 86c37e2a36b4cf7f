"""Keeps every page in step with the catalog. No lock is needed, since all machines compute the same bytes."""

import re
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from sqlite3 import Row

from lib import database
from lib.catalog import changes, vanished
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKey, DirtyKeys
from lib.errors import StoreAway
from lib.formats import layout
from lib.memory import Memory
from lib.store.freshness import last_scan
from lib.store.share import FileRefused
from lib.text import fingerprint
from wiki.knowledge import statements
from wiki.pages import group_pages, grouping, index, knowledge_pages, page_file, replacing, stale, tables, written
from wiki.pages.page import PageGenerator, PageSpec, fill
from wiki.pages.stale import GROUP_PAGES, INDEX, LOOSE_NOTES
from wiki.periods import pages as period_pages
from wiki.periods import stored
from wiki.user_edits import conflict_copies, loose_notes, notes
from wiki.user_edits.comparing import PageDraft

GENERATORS = [
    PageGenerator(GROUP_PAGES, group_pages.keys, group_pages.pages),
    PageGenerator("knowledge", knowledge_pages.keys, knowledge_pages.pages),
    PageGenerator("periods", period_pages.keys, period_pages.pages),
    PageGenerator(LOOSE_NOTES, loose_notes.keys, loose_notes.pages),
    PageGenerator(INDEX, index.keys, index.pages),
]
"""In the order in which their pages are made. The last two depend on which other pages exist."""
_ORPHANS = DirtyKeys("wiki.orphans")
"""The paths of files that no generator may want any more."""
_SLICE_SECONDS = 1


def _take_in(memory: Memory, batch: list[changes.Change]) -> None:
    stale.mark_users(memory, [change.key for change in batch if change.area == "episode"])
    if any(change.area == "edit" and change.key in ("note", "erasure") for change in batch):
        stale.mark_users(memory, notes.follow(memory))
    for change in batch:
        if change.area == "page":
            _check_file(memory, change.key)
    for generator in GENERATORS:
        stale.mark(memory, generator.name, generator.keys(memory, batch))


def _check_file(memory: Memory, path: str) -> None:
    made = memory.db.execute("SELECT generator, key, digest FROM wiki_pages WHERE path = ?", (path,)).fetchone()
    if made and made["digest"] != written.file_fingerprint(memory, path):
        stale.mark(memory, made["generator"], [made["key"]])
    elif not made and written.file_fingerprint(memory, path):
        _ORPHANS.mark(memory.db, [path])


WIKI = Derived(
    name="wiki",
    version=2,
    schema=tables.SCHEMA,
    apply=_take_in,
    work=grouping.advance,
    scrub=grouping.drop_removed_reviews,
    settings=lambda memory: (page_file.version(), memory.settings),
    needs=[statements.STATEMENTS, stored.SUMMARIES],
)
"""Works out which pages the catalog's changes touch. It needs no store; `render` then writes those pages."""


def render_unless_held(memory: Memory) -> bool:
    """Calls `render`, except after a mass disappearance: pages then stay until the user has dealt with it."""
    return WIKI.update(memory, _SLICE_SECONDS) if vanished.is_mass(memory.db) else render(memory)


def render(memory: Memory) -> bool:
    """Makes stale pages for a while, then clears away unwanted ones. True if it did anything."""
    if last_scan(memory) is None:  # half a catalog would make half a wiki
        return False
    worked, stop_at = False, time.monotonic() + _SLICE_SECONDS
    failed: dict[object, Exception] = {}
    while not worked or time.monotonic() < stop_at:
        if WIKI.update(memory, _SLICE_SECONDS):
            worked = True
            continue
        name, step = next(((name, step) for name, step in _steps(memory, failed) if name not in failed), (None, None))
        if not step:
            break
        try:
            step()
            worked = True
        except Exception as error:  # one page must not hold back the others
            if database.is_damage(error) or (isinstance(error, StoreAway) and not isinstance(error, FileRefused)):
                raise
            failed[name] = error
    if failed and not worked:
        raise next(iter(failed.values()))
    return worked


def _steps(memory: Memory, failed: dict[object, Exception]) -> Iterator[tuple[object, Callable[[], None]]]:
    """Yields the next things to do, each with a name. There are enough of them that one has not failed yet."""
    limit = len(failed) + 1
    for generator in GENERATORS:
        for dirty in stale.keys_of(generator.name).oldest(memory.db, limit):
            yield (generator.name, dirty.key), partial(_make_key, memory, generator, dirty)
    # The pages of a broken generator would look like orphans.
    if all(isinstance(error, FileRefused) for error in failed.values()):
        for dirty in _ORPHANS.oldest(memory.db, limit):
            yield dirty.key, partial(_remove_orphan, memory, dirty)


def has_stale_pages(memory: Memory) -> bool:
    return any(stale.keys_of(generator.name).has_any(memory.db) for generator in GENERATORS)


def settle(memory: Memory) -> None:
    """Brings every page up to date now. The caller holds the worker's lock."""
    WIKI.prepare(memory)
    while render(memory) or conflict_copies.take_notes(memory):
        pass


def _make_key(memory: Memory, generator: PageGenerator, dirty: DirtyKey) -> None:
    """Makes all pages of one key. Those that the key no longer has become orphans."""
    db = memory.db
    memory.share()
    rows = db.execute("SELECT * FROM wiki_pages WHERE generator = ? AND key = ?", (generator.name, dirty.key))
    before = {row["path"]: row for row in rows}
    for page in generator.pages(memory, dirty.key):
        if not _make(memory, generator.name, dirty.key, page, before.pop(page.path, None)):
            return
    with database.transaction(db):
        for path in before:
            db.execute("DELETE FROM wiki_pages WHERE path = ?", (path,))
            _record_uses(memory, path, ())
            _mark_lists(memory, generator.name)
        _ORPHANS.mark(db, before)
        stale.keys_of(generator.name).finish(db, dirty)


def _mark_lists(memory: Memory, cause: str) -> None:
    """Marks the index and the loose notes, which depend on which other pages exist."""
    for generator in {LOOSE_NOTES, INDEX} - {cause}:
        stale.mark(memory, generator, [""])


def _make(memory: Memory, generator: str, key: str, page: PageSpec, before: Row | None) -> bool:
    """Writes one page. Returns False if its file held new user edits, which must be applied first."""
    addresses = [notes.address(page.path), *page.adopts]
    shown = notes.on(memory, addresses, layout.page_kind(page.path))
    shown = {name: note for name, note in shown.items() if (note.field, note.value) not in page.overruled}
    stamp, found = page.stamp and fingerprint(page.stamp, *shown), written.file_fingerprint(memory, page.path)
    if stamp and before and (before["stamp"], before["digest"]) == (stamp, found):
        return True
    lines = re.sub(r"\n{3,}", "\n\n", fill(memory, page)).strip("\n").split("\n")
    if notes.keep(memory, notes.own_parts(shown, lines), ()):
        return False
    shown = notes.to_show(shown, lines)
    parsed = notes.merge_notes({"title": page.title, **page.meta}, lines, shown)
    data = page_file.dump(parsed, page.path, fingerprint(page.stamp, *sorted(page.episodes), *shown))
    if fingerprint(data) != found:
        draft = PageDraft(page.path, parsed._replace(lines=lines), shown, page.episodes)
        if not replacing.write(memory, draft, data, last_made=before["digest"] if before else ""):
            return False
    row = (page.path, generator, key, page.title, page.listed, page.order)
    with database.transaction(memory.db):
        memory.db.execute("REPLACE INTO wiki_pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, stamp, fingerprint(data)))
        noted = (episode for note in shown.values() for episode in note.inputs)
        _record_uses(memory, page.path, {*page.episodes, *addresses, *noted})
        if not before or tuple(before)[: len(row)] != row:
            _mark_lists(memory, generator)
        elif shown and generator != LOOSE_NOTES:  # a note may have found its home
            stale.mark(memory, LOOSE_NOTES, [""])
    return True


def _record_uses(memory: Memory, path: str, sources: Collection[str]) -> None:
    db = memory.db
    before = {source for (source,) in db.execute("SELECT source FROM wiki_uses WHERE path = ?", (path,))}
    db.executemany("DELETE FROM wiki_uses WHERE source = ? AND path = ?", [(s, path) for s in before - {*sources}])
    db.executemany("INSERT INTO wiki_uses VALUES (?, ?)", [(s, path) for s in sources if s not in before])


def _remove_orphan(memory: Memory, orphan: DirtyKey) -> None:
    is_wanted = memory.db.execute("SELECT 1 FROM wiki_pages WHERE path = ?", (orphan.key,)).fetchone()
    if is_wanted or replacing.remove(memory, orphan.key):
        _ORPHANS.finish(memory.db, orphan)
