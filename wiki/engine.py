"""Keeps every page in step with the catalog. No lock is needed: all machines work out the same bytes."""

import importlib
import re
import time
from collections.abc import Iterable
from typing import Any, cast

from lib import database, front_matter, health
from lib.catalog import changes, mirror
from lib.errors import BadInput, StoreAway
from lib.freshness import last_scan
from lib.memory import Memory
from lib.share import FileRefused
from lib.text import fingerprint
from wiki import inheriting, notes, seal, tables
from wiki.harvest import Harvest
from wiki.jobs import FAMILIES, INDEX, LOOSE_NOTES
from wiki.page import Family, Page

_SLICE_SECONDS = 2
_ATTRIBUTE_CACHE_SECONDS = 1.5


def _family(name: str) -> Family:
    return cast(Family, importlib.import_module(name))


def touch(memory: Memory, family: str, keys: Iterable[str]) -> None:
    """Has these keys' pages made again, for a reason that the catalog's changes do not show."""
    rows = [(family, key, FAMILIES.index(family)) for key in keys]
    memory.db.executemany("INSERT OR IGNORE INTO wiki_stale VALUES (?, ?, ?)", rows)


def follow(memory: Memory) -> bool:
    """Works out which pages the catalog's changes touch. Needs no store. True if there were any."""
    tables.prepare(memory)
    db = memory.db
    if not changes.pending(db, tables.FOLLOWER, 1):
        return False
    with database.transaction(db):
        batch = changes.pending(db, tables.FOLLOWER)
        sources = {change.key for change in batch if change.area == "episode"}
        if any(change.area == "edit" and change.key in ("note", "erasure") for change in batch):
            sources |= notes.follow(memory)
        users = "SELECT family, key FROM wiki_uses JOIN wiki_pages USING (path) WHERE source = ?"
        for family, key in {tuple(row) for source in sources for row in db.execute(users, (source,))}:
            touch(memory, family, [key])
        for change in batch:
            if change.area == "page":
                _check_file(memory, change.key)
        for family in FAMILIES:
            touch(memory, family, _family(family).keys(memory, batch))
        if batch:
            changes.advance(db, tables.FOLLOWER, batch[-1].seq)
    return True


def _digest(memory: Memory, path: str) -> str:
    row = memory.db.execute("SELECT digest FROM files WHERE path = ?", (path,)).fetchone()
    return row[0] if row else ""


def _check_file(memory: Memory, path: str) -> None:
    made = memory.db.execute("SELECT family, key, digest FROM wiki_pages WHERE path = ?", (path,)).fetchone()
    if made and made["digest"] != _digest(memory, path):
        touch(memory, made["family"], [made["key"]])
    elif not made and _digest(memory, path):
        memory.db.execute("INSERT OR IGNORE INTO wiki_strays VALUES (?)", (path,))


def render(memory: Memory) -> bool:
    """Makes stale pages for a while, then clears away unwanted ones. True if it did anything."""
    if last_scan(memory) is None:  # half a catalog would make half a wiki
        return False
    worked, stop_at = False, time.monotonic() + _SLICE_SECONDS
    failed: dict[tuple[str, ...], Exception] = {}
    while not worked or time.monotonic() < stop_at:
        if follow(memory):
            worked = True
            continue
        if not (step := _next_step(memory, failed)):
            break
        try:
            (_make_key if len(step) == 2 else _clear)(memory, *step)
            worked = True
        except Exception as error:  # one page must not hold back the others
            if database.is_damage(error) or (isinstance(error, StoreAway) and not isinstance(error, FileRefused)):
                raise
            failed[step] = error
    if failed and not worked:
        raise next(iter(failed.values()))
    return worked


def _next_step(memory: Memory, failed: dict[tuple[str, ...], Exception]) -> tuple[str, ...] | None:
    """A stale family and key or, after those, the path of a stray."""
    queries = ["SELECT family, key FROM wiki_stale ORDER BY rank LIMIT ?"]
    if all(isinstance(error, FileRefused) for error in failed.values()):  # a broken family's pages look like strays
        queries.append("SELECT path FROM wiki_strays LIMIT ?")
    steps = (tuple(row) for query in queries for row in memory.db.execute(query, (len(failed) + 1,)).fetchall())
    return next((step for step in steps if step not in failed), None)


def settle(memory: Memory) -> None:
    """Brings every page up to date now. The caller holds the worker's lock."""
    while render(memory):
        pass


def _make_key(memory: Memory, *stale: str) -> None:
    db, (family, key) = memory.db, stale
    memory.share()
    before = {row["path"]: row for row in db.execute("SELECT * FROM wiki_pages WHERE family = ? AND key = ?", stale)}
    for page in _family(family).pages(memory, key):
        if not _make(memory, family, key, page, before.pop(page.path, None)):
            return
    with database.transaction(db):
        for path in before:
            db.execute("DELETE FROM wiki_pages WHERE path = ?", (path,))
            db.execute("DELETE FROM wiki_uses WHERE path = ?", (path,))
            db.execute("INSERT OR IGNORE INTO wiki_strays VALUES (?)", (path,))
            _touch_lists(memory, family)
        db.execute("DELETE FROM wiki_stale WHERE family = ? AND key = ?", stale)


def _touch_lists(memory: Memory, cause: str) -> None:
    for family in {LOOSE_NOTES, INDEX} - {cause}:
        touch(memory, family, [""])


def _make(memory: Memory, family: str, key: str, page: Page, before: Any) -> bool:
    """False if the file held news, which must be followed before the page is made."""
    db = memory.db
    addresses = [notes.address(page.path), *page.adopts]
    shown = notes.on(memory, addresses, notes.kind_of(page.path))
    shown = {name: note for name, note in shown.items() if (note.field, note.value) not in page.overruled}
    stamp = page.stamp and fingerprint(page.stamp, *shown)
    if stamp and before and (before["stamp"], before["digest"]) == (stamp, _digest(memory, page.path)):
        return True
    body = page.body if isinstance(page.body, str) else page.body()
    lines = re.sub(r"\n{3,}", "\n\n", body).strip("\n").split("\n")
    sheet = notes.weave({"title": page.title, **page.meta}, lines, shown)
    data = seal.dump(sheet, page.path, fingerprint(page.stamp, *sorted(page.episodes), *shown))
    if fingerprint(data) != _digest(memory, page.path):
        fresh = sheet._replace(lines=lines)
        if not _replace(memory, page, data, fresh, shown):
            return False
    sources = {*page.episodes, *addresses, *(episode for note in shown.values() for episode in note.inputs)}
    with database.transaction(db):
        row = (page.path, family, key, page.title, page.listed, page.order)
        db.execute("REPLACE INTO wiki_pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, stamp, fingerprint(data)))
        db.execute("DELETE FROM wiki_uses WHERE path = ?", (page.path,))
        db.executemany("INSERT INTO wiki_uses VALUES (?, ?)", [(source, page.path) for source in sources])
        if not before or tuple(before)[: len(row)] != row or shown:
            _touch_lists(memory, family)
    return True


def _clear(memory: Memory, *stray: str) -> None:
    db = memory.db
    wanted = db.execute("SELECT 1 FROM wiki_pages WHERE path = ?", stray).fetchone()
    page = Page(stray[0], "", "")
    known = notes.on(memory, [notes.address(page.path)], notes.kind_of(page.path))
    if wanted or _replace(memory, page, None, seal.Sheet({}, [], [], {}), known):
        db.execute("DELETE FROM wiki_strays WHERE path = ?", stray)


def _is_torn(memory: Memory, path: str, sheet: seal.Sheet, live: bytes) -> bool:
    """A share's client may cut a page that was just replaced to its old size, and its lines must not pass for typed."""
    if sheet.marks is not None or not sheet.release:
        return False
    time.sleep(_ATTRIBUTE_CACHE_SECONDS)
    return memory.share().read(path, front_matter.MAX_FILE_BYTES + 1) != live


def _replace(memory: Memory, page: Page, data: bytes | None, fresh: seal.Sheet, known: dict[str, notes.Note]) -> bool:
    """Writes a page or, with no data, removes it; but first saves whatever the live file holds of the user's."""
    share, path = memory.share(), page.path
    try:
        live = share.read(path, front_matter.MAX_FILE_BYTES + 1)
        if live and not (data or b"").startswith(live):  # a page that was merely cut short holds nothing new
            sheet = seal.load(live)
            if inheriting.is_predecessors(path, sheet):
                news = inheriting.inherit(memory, path, sheet, live)
            elif seal.is_newer(sheet) or (data is None and not seal.is_for(sheet, path)):
                return True
            else:
                harvest = Harvest(memory, path, sheet, fresh, known, page.episodes)
                news = _is_torn(memory, path, sheet, live) or notes.keep(memory, *harvest.changes())
            if news or share.read(path, front_matter.MAX_FILE_BYTES + 1) != live:
                return False
        elif data is None:  # gone already, or an empty file of the user's
            return True
        if data is None:
            share.remove(path)
            mirror.drop(memory.db, path)
            return True
        if live != data:
            share.write(path, data)
        mirror.absorb(memory.db, path, data, memory.zone, staged=False)
    except (BadInput, UnicodeDecodeError) as error:
        if data is not None:
            why = error if isinstance(error, BadInput) else "it is not UTF-8"
            health.note_error(memory, f"A page in {path.rpartition('/')[0]}/ is not kept up, as {why}; mend it.")
    return True
