"""Finds what a user typed, changed or deleted on a page since it was generated."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from lib import markdown
from lib.formats import layout
from lib.memory import Memory
from wiki.pages import page_file
from wiki.pages.page_file import ParsedPage
from wiki.user_edits import notes, outdated, own_words
from wiki.user_edits.notes import Note


def cited(memory: Memory, text: str) -> list[str]:
    """The ids of the episodes that a piece of a page links to."""
    return list(dict.fromkeys(episode.id for path in markdown.cited(text) if (episode := memory.episodes.at(path))))


class PageDraft(NamedTuple):
    """A page as it would be made now."""

    path: str
    parsed: ParsedPage
    """With the generated lines only."""
    notes: dict[str, Note]
    episodes: Collection[str]


def extract_user_edits(memory: Memory, draft: PageDraft, live: ParsedPage) -> tuple[list[Note], list[str]]:
    """Returns the notes that the user typed into a live page, and the ids of those that they changed or deleted."""
    return _Comparison(memory, draft, live).changes()


class _Comparison:
    """Compares a live page with its own footer or, if that is lost, with the draft's."""

    def __init__(self, memory: Memory, draft: PageDraft, live: ParsedPage) -> None:
        fresh = draft.parsed
        live = live._replace(links={**fresh.links, **live.links})
        live, separated = _separate(memory, live, set(fresh.hashes or ()))
        self.memory, self.live, self.known, self.episodes = memory, live, draft.notes, tuple(sorted(draft.episodes))
        self.blank = Note(page=notes.address(draft.path), kind=layout.page_kind(draft.path))
        self.recorded = (fresh.hashes or []) if live.hashes is None else live.hashes[1:]
        self.shown = fresh.notes if live.hashes is None else live.notes
        self.generated = {*self.recorded, *(fresh.hashes or ())}
        self.hashes = page_file.line_hashes(live)
        self.values = page_file.values(live.meta)
        self.missing = set(self.recorded) - {*self.hashes.values(), *self.values}
        self.separated = separated
        # A missing line that we would still generate may have been reworded, not deleted.
        self.originals = {
            m: line for line in fresh.lines if self.missing and (m := page_file.line_hash(line)) in self.missing
        }
        self.untouched: set[int] = set()  # the numbers of the lines of notes that stand as they were shown
        self.broken = [name for name, hashes in self.shown.items() if not self._is_intact(hashes)]

    def changes(self) -> tuple[list[Note], list[str]]:
        """The notes to add, and the ids of those to erase."""
        noted = self.generated.union(*self.shown.values())
        added = [
            replace(self.blank, field=k, value=v) for line_hash, (k, v) in self.values.items() if line_hash not in noted
        ]
        added += self._typed()
        # An editor that did not reload the page saves a longer form of a note that was already taken.
        outgrown = [
            name
            for name, old in self.known.items()
            if name not in self.shown and any(old.anchor == n.anchor and old.text in n.text != old.text for n in added)
        ]
        is_one_version = self.live.hashes is not None and not self.live.is_mixed
        return added, [*(self.broken if is_one_version else ()), *outgrown]

    def _is_intact(self, hashes: list[str]) -> bool:
        numbers, found = list(self.hashes), list(self.hashes.values())
        for at in range(len(found)):
            if found[at : at + len(hashes)] == hashes and numbers[at] not in self.untouched:
                self.untouched.update(numbers[at : at + len(hashes)])
                return True
        return all(line_hash in self.values for line_hash in hashes)

    def _typed(self) -> Iterator[Note]:
        """Each run of typed lines, and each reworded one, with the hashes of the section, entry and line before."""
        section = entry = last = entry_text = ""
        block: list[int] = []
        for number, line_hash in self.hashes.items():
            line = self.live.lines[number]
            is_typed = number not in self.untouched and line_hash not in self.generated
            original = self._original_of(line) if is_typed else ""
            if is_typed and not original:
                block.append(number)
                continue
            yield from self._note(block, (section, entry, last), entry_text)
            block = []
            if number in self.untouched:
                continue
            last, text = original or line_hash, self.originals.pop(original, line)
            if re.match("##? ", text):
                section, entry, entry_text = last, "", ""
            elif markdown.cited(text) or text.startswith("#"):
                entry, entry_text = last, text
            if original:
                self.missing.discard(original)
                inputs = cited(self.memory, line + entry_text) or (() if text.startswith("#") else self.episodes)
                anchor = _anchor(section, entry, last)
                yield replace(self.blank, text=line, anchor=anchor, replaces=True, inputs=tuple(inputs))
        yield from self._note(block, (section, entry, last), entry_text)

    def _original_of(self, line: str) -> str:
        """The hash of the generated line that this one rewords or adds to; empty if there is none."""
        if parts := own_words.addition(line, self.originals):
            return page_file.line_hash(parts.generated)
        return next((line_hash for line_hash, text in self.originals.items() if own_words.rewords(line, text)), "")

    def _note(self, block: list[int], steps: tuple[str, str, str], entry_text: str) -> Iterator[Note]:
        if not block:
            return
        text = "\n".join(self.live.lines[block[0] : block[-1] + 1])
        inputs = cited(self.memory, text)
        for old in filter(None, map(self.known.get, self.broken)):
            if any(own_words.rewords(text, line) for line in old.text.split("\n")):
                inputs += old.inputs
        after = self.recorded.index(steps[-1]) + 1 if steps[-1] in self.recorded else 0
        outdated_hashes = self.missing.difference(self.originals, self.separated)
        replaced = outdated_hashes.intersection(self.recorded[after : after + 1])
        if not inputs and any(self._may_reword(text, line_hash) for line_hash in replaced):
            # It stands where a line stood that is no longer generated, so it may repeat that line's words.
            inputs = cited(self.memory, entry_text) or list(self.episodes)
        tight = block[0] - 1 in self.hashes
        yield replace(self.blank, text=text, anchor=_anchor(*steps), tight=tight, inputs=tuple(sorted(set(inputs))))

    def _may_reword(self, text: str, line_hash: str) -> bool:
        samples = self.live.samples.get(line_hash)
        return not samples or any(page_file.find_samples(text, samples))


def _separate(memory: Memory, live: ParsedPage, current: set[str]) -> tuple[ParsedPage, set[str]]:
    """Puts the user's part of each outdated line on a line of its own, and takes out forgotten words.

    Also returns the hashes of the outdated lines that may have been taken out.
    """
    found = outdated.replacements(live, current, outdated.ForgottenLinks(memory)) if live.hashes else {}
    lines = []
    for number, line in enumerate(live.lines):
        parts = found.get(number)
        lines += [line] if not parts else [parts.generated, "", parts.typed] if any(parts) else []
    is_any_taken_out = any(not parts.generated for parts in found.values())
    return live._replace(lines=lines), set(live.hashes or ()) - current if is_any_taken_out else set()


def _anchor(*steps: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, steps))) or (notes.TOP,)
