"""Saves the notes that were typed into a sync tool's conflict copy of a page, so that the page itself shows them."""

from contextlib import suppress

from lib.catalog import mirror
from lib.errors import BadInput
from lib.formats import front_matter, layout
from lib.memory import Memory
from lib.store.freshness import last_scan
from lib.store.share import FileRefused
from wiki.pages import page_file, replacing, written
from wiki.user_edits import notes
from wiki.user_edits.comparing import PageDraft, extract_user_edits


def take_notes(memory: Memory) -> bool:
    """Saves the notes in all conflict copies, and returns whether any was new.

    A note that a copy lacks is not deleted, since the copy may be the older version.
    """
    if last_scan(memory) is None:
        return False
    is_new = False
    for path in memory.share().list("wiki"):
        if layout.is_copy(path) and not layout.is_hidden(path):
            with suppress(BadInput, UnicodeDecodeError, FileRefused):
                is_new |= _take_from(memory, path)
    return is_new


def _take_from(memory: Memory, path: str) -> bool:
    share = memory.share()
    copy = page_file.load(data := share.read(path, front_matter.MAX_FILE_BYTES + 1) or b"")
    # A copy keeps the page's name, and adds to its end.
    page = next((name for end in range(len(path)) if page_file.is_for(copy, name := f"{path[:end]}.md")), path)
    # The copy is compared with the page, so it waits until the page is up to date.
    if page == path or page_file.is_newer(copy) or written.is_out_of_date(memory, page):
        return False
    added, _ = extract_user_edits(memory, _draft(memory, page), copy)
    added = [note for note in added if notes.hashes_of(note) not in copy.notes.values()]
    if not added or replacing.is_misread(memory, path, copy, data):
        return False
    is_new = notes.keep(memory, added, ())
    # Once the copy's footer lists them, a note that is deleted or forgotten later is not taken from it again.
    taken = {notes.id_of(memory, note): notes.hashes_of(note) for note in added}
    updated = page_file.with_footer(data, copy._replace(notes=copy.notes | taken))
    if updated != data and share.read(path) == data:
        share.write(path, updated)
    return is_new


def _draft(memory: Memory, page: str) -> PageDraft:
    """The page's generated lines, as the catalog last saw them."""
    parsed = page_file.load(mirror.content(memory.db, page) or b"")
    generated = set(parsed.hashes or ())
    lines = [line for line in parsed.lines if page_file.line_hash(line) in generated]
    episodes = written.episodes_on(memory, page)
    shown = notes.on(memory, [notes.address(page)], layout.page_kind(page))
    return PageDraft(
        page,
        page_file.generated(parsed.meta, lines)._replace(hashes=list(map(page_file.line_hash, lines))),
        shown,
        episodes,
    )
