"""What forgetting needs from the wiki: which pages and user edits go, and the pages made again without them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from lib.catalog import edit_files, fact_files, pages
from lib.errors import BadInput
from lib.formats import layout
from lib.formats.edits import Edit
from lib.memory import Memory
from lib.privacy.forgotten import Forgotten, listed
from lib.privacy.gate import AFTER, Tombstone
from lib.store import removal
from lib.text import fingerprint
from wiki import version3
from wiki.pages import engine, index, page_file, written
from wiki.people import registry
from wiki.user_edits import loose_notes, notes, outdated, scrubbing


def tombstone_for_pages_of(memory: Memory, episode_ids: set[str]) -> Tombstone:
    """Returns the tombstone for the pages that draw on these episodes alone."""
    sources = written.episodes_by_page(memory)
    return Tombstone(pages=tuple(notes.address(path) for path, used in sources.items() if used <= episode_ids))


def tombstone_for_everything(memory: Memory) -> Tombstone:
    """Returns the tombstone for every page and note, the merges of people, and the answers that name no episode."""
    db = memory.db
    addresses = {note.page for note in notes.standing(memory).values()}
    addresses.update(map(notes.address, {*pages.paths(db), *generated_pages(memory)}))
    digests = {file.digest for file in edit_files.find(db, [notes.Note.TYPE, registry.Identity.TYPE])}
    with_inputs = fact_files.inputs(db)
    digests.update(file.digest for file in fact_files.find(db) if file.path not in with_inputs)
    return Tombstone(pages=tuple(sorted(addresses)), contents=tuple(sorted(digests)))


def forbids_edit(forgotten: Forgotten, data: bytes) -> bool:
    """Whether a user edit was forgotten, repeats something that was, or is a note on a forgotten page."""
    edit = msgspec.json.decode(data, type=Edit[Any])
    if edit.type == Tombstone.TYPE:
        return False
    inputs = listed(edit.payload, "inputs")
    if fingerprint(data) in forgotten.contents or not forgotten.gate.episodes.isdisjoint(inputs):
        return True
    if any(edit.clock < rule.clock for source in inputs for rule in forgotten.shortened.get(source, ())):
        return True
    address = str(edit.payload.get("page")) if isinstance(edit.payload, dict) else ""
    rule = forgotten.pages.get(address)
    if not rule or rule.tombstone in listed(edit.payload, AFTER):  # the note came from another store
        return False
    return edit.clock < rule.clock or not _has_page(forgotten.memory, address)


def _has_page(memory: Memory, address: str) -> bool:
    """Whether the page exists. A forgotten name can come up again, and what is typed on its new page stays."""
    engine.WIKI.prepare(memory)
    return bool(written.showing_notes_of(memory, address) - {loose_notes.PATH})


def generated_pages(memory: Memory) -> set[str]:
    """Returns the paths of the pages that the wiki keeps up to date."""
    engine.WIKI.prepare(memory)
    return written.paths(memory)


def renew_pages(memory: Memory) -> bool:
    """Makes every stale page again, and returns whether there were any. Raises StoreAway."""
    has_worked = False
    while engine.render(memory):
        has_worked = True
    return has_worked


def hide_pages(memory: Memory) -> None:
    """Drops the pages that may hold forgotten words from the catalog, until the store is back to make them again."""
    engine.WIKI.update(memory)
    unaffected = written.current_listed_paths(memory) - {loose_notes.PATH}
    removal.drop(memory, [path for path in pages.paths(memory.db) if path not in unaffected])
    engine.WIKI.reset(memory)  # its rows name people and projects


def any_cites_forgotten(memory: Memory, paths: Iterable[str]) -> bool:
    """Whether one of these pages links to a forgotten file, as one that arrived late can."""
    engine.WIKI.prepare(memory)
    links = outdated.ForgottenLinks(memory)
    return any(links.are_in((pages.get(memory.db, path) or b"").decode(errors="replace")) for path in paths)


def as_page(data: bytes) -> page_file.ParsedPage | None:
    """Parses a file if it is a wiki page, wherever it was found."""
    with suppress(BadInput, UnicodeDecodeError):
        page = page_file.load(data)
        # An episode can quote a page's footer.
        if scrubbing.is_page(page) and (page.release or not page.meta.keys() & {"id", "session_id"}):
            return page
    return None


def is_in_place(path: str, page: page_file.ParsedPage) -> bool:
    """Whether a page is still at its own path, where the wiki removes it or takes it over."""
    return layout.area(path) == "page" and (page_file.is_for(page, path) or version3.is_page(path, page))


def may_hold_forgotten(memory: Memory, path: str, page: page_file.ParsedPage) -> bool:
    """Whether a page links to something forgotten, or is the index, which has names but no links to episodes."""
    links = outdated.ForgottenLinks(memory, shortened=True)
    return path == index.PATH or links.may_have_changed("\n".join(page.lines))
