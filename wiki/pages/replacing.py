"""Writes or removes a page's file, after saving any user edits or version 3 content in it.

Both functions return False if there was any. The page must then be computed again.
"""

import time

from lib import health
from lib.catalog import mirror
from lib.errors import BadInput
from lib.formats import front_matter, layout
from lib.memory import Memory
from lib.text import fingerprint
from wiki import version3
from wiki.pages import page_file
from wiki.user_edits import notes
from wiki.user_edits.comparing import PageDraft, extract_user_edits
from wiki.version3 import takeover

_REREAD_PAUSES = (0.5, 1, 2, 4)
"""A mount remembers a size in more than one place, each for a second or so, and for longer under load."""
_UNTIED_PAUSES = (0.5, 1)
"""For a page of release 4.0.0, whose footer does not show whether it was spliced."""
_SHORT_PAUSES = (0.1,)


def write(memory: Memory, draft: PageDraft, data: bytes, last_made: str) -> bool:
    """Writes a page. `last_made` is the fingerprint of the file as this machine last made it."""
    path, live = draft.path, _read(memory, draft.path)
    if live and fingerprint(live) != last_made and not data.startswith(live):  # one cut short holds nothing new
        try:
            parsed = page_file.load(live)
            if page_file.is_newer(parsed):
                return True
            if _holds_news(memory, draft, parsed, live):
                return False
        except (BadInput, UnicodeDecodeError) as error:
            if _changes_within(memory, path, live, _UNTIED_PAUSES):  # a splice can cut a character in two
                return False
            why = error if isinstance(error, BadInput) else "it is not UTF-8"
            health.note_error(memory, f"A page in {path.rpartition('/')[0]}/ is not kept up, as {why}; mend it.")
            return True
    if live != data:
        memory.share().write(path, data)
    mirror.absorb(memory.db, path, data, memory.zone, staged=False)
    return True


def remove(memory: Memory, path: str) -> bool:
    """Removes a page. A file of the user's own, or of a newer release, is left where it is."""
    if not (live := _read(memory, path)):
        return True
    try:
        parsed = page_file.load(live)
    except (BadInput, UnicodeDecodeError):
        return True
    if page_file.is_newer(parsed) or not (page_file.is_for(parsed, path) or version3.is_page(path, parsed)):
        return True
    shown = notes.on(memory, [notes.address(path)], layout.page_kind(path))
    if _holds_news(memory, PageDraft(path, page_file.ParsedPage({}, [], [], {}), shown, ()), parsed, live):
        return False
    memory.share().remove(path)
    mirror.drop(memory.db, path)
    return True


def _read(memory: Memory, path: str) -> bytes | None:
    return memory.share().read(path, front_matter.MAX_FILE_BYTES + 1)


def _holds_news(memory: Memory, draft: PageDraft, parsed: page_file.ParsedPage, live: bytes) -> bool:
    """Saves what is new in the file. That takes time, so it is news too if the file has changed meanwhile."""
    if version3.is_page(draft.path, parsed):
        is_new = takeover.take_over(memory, draft.path, parsed, live)
    else:
        added, erased = extract_user_edits(memory, draft, parsed)
        if notes.unsaved(memory, added, erased) and is_misread(memory, draft.path, parsed, live):
            return True
        is_new = notes.keep(memory, added, erased)
    return is_new or _read(memory, draft.path) != live


def is_misread(memory: Memory, path: str, parsed: page_file.ParsedPage, live: bytes) -> bool:
    """Reads a page again before a note is saved from it; True if it now reads differently.

    A share's client may cut a page that was just replaced to its old size, or splice it from both versions. A page
    that shows signs of this is watched for longer. If it stays the same, the file itself is like that.
    """
    is_cut = parsed.hashes is None and bool(parsed.release)
    if is_cut or b"\0" in live or (parsed.is_mixed and parsed.footers == 1):
        return _changes_within(memory, path, live, _REREAD_PAUSES)
    return _changes_within(memory, path, live, _SHORT_PAUSES if parsed.head and not parsed.is_mixed else _UNTIED_PAUSES)


def _changes_within(memory: Memory, path: str, live: bytes, pauses: tuple[float, ...]) -> bool:
    for pause in pauses:
        time.sleep(pause)
        if _read(memory, path) != live:
            return True
    return False
