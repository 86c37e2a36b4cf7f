"""Takes forgotten words out of a page that was renamed, moved or copied, and that is therefore never made again.

A generated line need not say which episodes it came from. So the copy loses every generated line that no page shows
any more, and every note that was forgotten. What the user typed into it stays.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from lib.catalog import files, pages
from lib.errors import BadInput
from lib.formats import front_matter
from lib.formats.episode import text_of
from lib.memory import Memory
from lib.store.freshness import last_scan
from wiki import version3
from wiki.pages import engine, page_file
from wiki.pages.page_file import ParsedPage
from wiki.user_edits import notes, outdated

_FOLDERS = ("", "people/", "orgs/", "projects/", "minutes/", "diary/", "timeline/", "knowledge/", "knowledge/projects/")
_ENTRY = re.compile(r"^### .*\n(?:(?!#{1,3} ).*\n)*|^.+\n(?:[ \t].*\n)*", re.MULTILINE)
_OVERVIEW = re.compile(r"\A# .*\n+(?:## .*\n+)?([^#\-\n].*)")


def is_page(parsed: ParsedPage) -> bool:
    """Whether we or version 3 wrote it."""
    return bool(parsed.hashes or parsed.release or version3.may_be_copy(parsed))


class Scrubber:
    def __init__(self, memory: Memory, forgotten_pages: Collection[str]) -> None:
        """`forgotten_pages` has the addresses of the pages that were forgotten with their notes."""
        self._memory, self._forgotten_pages = memory, forgotten_pages
        self._links = outdated.ForgottenLinks(memory, shortened=True)

    @cached_property
    def is_ready(self) -> bool:
        """Brings the wiki's own pages up to date, since copies are compared with them. False if that must wait."""
        while engine.render_unless_held(self._memory):
            pass
        return last_scan(self._memory) is not None and not engine.has_stale_pages(self._memory)

    @cached_property
    def _current(self) -> ParsedPage:
        """The footers of all the wiki's pages, joined."""
        hashes, links = list[str](), dict[str, str]()
        for path, data in pages.every(self._memory.db).items():
            with suppress(BadInput, UnicodeDecodeError):
                if page_file.is_for(page := page_file.load(data), path):
                    hashes += page.hashes or ()
                    links |= page.links
        return ParsedPage({}, [], hashes, {}, links)

    @cached_property
    def _current_hashes(self) -> set[str]:
        return set(self._current.hashes or ())

    def scrub(self, path: str, parsed: ParsedPage, data: bytes) -> bytes | None:
        """The file as it may stay, or None if nothing of it may."""
        current = self._current_hashes
        if not parsed.hashes:
            return self._scrub_without_footer(parsed) if self._links.may_have_changed("\n".join(parsed.lines)) else data
        path_hash, *generated = parsed.hashes
        is_page_gone = path_hash not in current
        if is_page_gone and self._was_forgotten(path, parsed):
            return None
        links = {
            name: form for name in parsed.hashes if (form := parsed.links.get(name, self._current.links.get(name)))
        }
        parsed = parsed._replace(links=links)
        kept_notes = {name: hashes for name, hashes in parsed.notes.items() if self._is_saved(name)}
        going = set(generated).union(*parsed.notes.values()).difference(current, *kept_notes.values())
        lines, meta = self._lines(parsed, going), _without(parsed.meta, going)
        if (lines, meta) == (parsed.lines, parsed.meta):
            return data
        hashes = [path_hash, *(name for name in generated if name not in going)]
        if is_page_gone and set(hashes).issuperset(
            [*page_file.values(meta), *map(page_file.line_hash, filter(str.strip, lines))]
        ):
            return None
        links = {name: form for name, form in links.items() if name not in going}
        samples = {name: found for name, found in parsed.samples.items() if name not in going}
        footer = page_file.footer(ParsedPage(meta, lines, hashes, kept_notes, links, samples, parsed.head))
        body = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")
        return front_matter.dump({key: notes.unquoted(value) for key, value in meta.items()}, f"{body}\n\n{footer}\n")

    def _lines(self, parsed: ParsedPage, going: set[str]) -> list[str]:
        hashes, typed = page_file.line_hashes(parsed), outdated.replacements(parsed, self._current_hashes, self._links)
        lines = {number: line for number, line in enumerate(parsed.lines) if hashes.get(number) not in going}
        lines |= {
            number: "" if page_file.line_hash(parts.typed) in going else parts.typed for number, parts in typed.items()
        }
        return [lines[number] for number in sorted(lines)]

    def _scrub_without_footer(self, parsed: ParsedPage) -> bytes | None:
        """Removes the overview and the forgotten entries, which are found by their place on the page."""
        if not parsed.release:  # all of version 3's page is a model's prose
            return None

        def unless_forgotten(entry: re.Match[str]) -> str:
            return "" if self._links.may_have_changed(entry[0].partition("\n")[0]) else entry[0]

        body = _ENTRY.sub(unless_forgotten, "\n".join(parsed.lines).strip("\n") + "\n")
        if overview := _OVERVIEW.search(body):
            body = (
                body if page_file.line_hash(overview[1]) in self._current_hashes else body.replace(overview[1], "", 1)
            )
        return front_matter.dump(parsed.meta, body)

    def _is_saved(self, note: str) -> bool:
        """Returns whether a note's file exists. A deleted note keeps its file, and a forgotten one does not."""
        return files.get(self._memory.db, f"edits/note/{note}.json") is not None

    def _was_forgotten(self, path: str, parsed: ParsedPage) -> bool:
        """Returns whether the copied page was forgotten. Only its path's hash is known, so likely paths are tried."""
        name = path.rpartition("/")[2]
        stems = [text_of(parsed.meta, "slug"), *(name[:end] for end in range(len(name)))]
        likely = (f"wiki/{folder}{stem}.md" for folder in _FOLDERS for stem in stems)
        return any(page_file.is_for(parsed, page) and notes.address(page) in self._forgotten_pages for page in likely)


def _without(meta: dict[str, object], hashes: set[str]) -> dict[str, object]:
    """The front matter without the values, and the items of lists, that have these hashes."""
    kept: dict[str, object] = {}
    for key, value in meta.items():
        if isinstance(value, list):
            kept[key] = [item for item in value if hashes.isdisjoint(page_file.values({key: [item]}))]
        elif hashes.isdisjoint(page_file.values({key: value})):
            kept[key] = value
    return kept
