"""Finds what a user typed, changed or deleted on a page since it was sealed."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from lib import markdown
from lib.formats import layout
from lib.memory import Memory
from wiki.pages import seal
from wiki.pages.seal import ParsedPage
from wiki.user_edits import notes, outdated, own_words
from wiki.user_edits.notes import Note


def cited(memory: Memory, text: str) -> list[str]:
    """The ids of the episodes that a piece of a page links to."""
    return list(dict.fromkeys(episode.id for path in markdown.cited(text) if (episode := memory.episodes.at(path))))


class Draft(NamedTuple):
    """A page as it would be made now."""

    path: str
    sheet: ParsedPage
    """With the generated lines only."""
    notes: dict[str, Note]
    episodes: Collection[str]


class Harvest:
    """Compares a live page with its own seal or, if that is lost, with the draft's. Lines are known by their marks."""

    def __init__(self, memory: Memory, draft: Draft, live: ParsedPage) -> None:
        fresh = draft.sheet
        live = live._replace(links={**fresh.links, **live.links})
        live, separated = _separate(memory, live, set(fresh.marks or ()))
        self.memory, self.live, self.known, self.episodes = memory, live, draft.notes, tuple(sorted(draft.episodes))
        self.blank = Note(page=notes.address(draft.path), kind=layout.page_kind(draft.path))
        self.sealed = (fresh.marks or []) if live.marks is None else live.marks[1:]
        self.shown = fresh.notes if live.marks is None else live.notes
        self.generated = {*self.sealed, *(fresh.marks or ())}
        self.marks = seal.line_marks(live)
        self.values = seal.values(live.meta)
        self.missing = set(self.sealed) - {*self.marks.values(), *self.values}
        self.separated = separated
        # A missing line that we would still generate may have been reworded, not deleted.
        self.originals = {m: line for line in fresh.lines if self.missing and (m := seal.mark(line)) in self.missing}
        self.untouched: set[int] = set()  # the numbers of the lines of notes that stand as they were shown
        self.broken = [name for name, marks in self.shown.items() if not self._is_intact(marks)]

    def changes(self) -> tuple[list[Note], list[str]]:
        """The notes to add, and the ids of those to erase."""
        noted = self.generated.union(*self.shown.values())
        added = [replace(self.blank, field=k, value=v) for mark, (k, v) in self.values.items() if mark not in noted]
        added += self._typed()
        # An editor that did not reload the page saves a longer form of a note that was already taken.
        outgrown = [
            name
            for name, old in self.known.items()
            if name not in self.shown and any(old.trail == n.trail and old.text in n.text != old.text for n in added)
        ]
        is_one_version = self.live.marks is not None and not self.live.is_mixed
        return added, [*(self.broken if is_one_version else ()), *outgrown]

    def _is_intact(self, marks: list[str]) -> bool:
        numbers, found = list(self.marks), list(self.marks.values())
        for at in range(len(found)):
            if found[at : at + len(marks)] == marks and numbers[at] not in self.untouched:
                self.untouched.update(numbers[at : at + len(marks)])
                return True
        return all(mark in self.values for mark in marks)

    def _typed(self) -> Iterator[Note]:
        """Each run of typed lines, and each reworded one, with the marks of the section, entry and line before."""
        section = entry = last = entry_text = ""
        block: list[int] = []
        for number, mark in self.marks.items():
            line = self.live.lines[number]
            is_typed = number not in self.untouched and mark not in self.generated
            original = self._original_of(line) if is_typed else ""
            if is_typed and not original:
                block.append(number)
                continue
            yield from self._note(block, (section, entry, last), entry_text)
            block = []
            if number in self.untouched:
                continue
            last, text = original or mark, self.originals.pop(original, line)
            if re.match("##? ", text):
                section, entry, entry_text = last, "", ""
            elif markdown.cited(text) or text.startswith("#"):
                entry, entry_text = last, text
            if original:
                self.missing.discard(original)
                inputs = cited(self.memory, line + entry_text) or (() if text.startswith("#") else self.episodes)
                trail = _trail(section, entry, last)
                yield replace(self.blank, text=line, trail=trail, replaces=True, inputs=tuple(inputs))
        yield from self._note(block, (section, entry, last), entry_text)

    def _original_of(self, line: str) -> str:
        """The mark of the generated line that this one rewords or adds to; empty if there is none."""
        if parts := own_words.addition(line, self.originals):
            return seal.mark(parts.generated)
        return next((mark for mark, text in self.originals.items() if own_words.rewords(line, text)), "")

    def _note(self, block: list[int], steps: tuple[str, str, str], entry_text: str) -> Iterator[Note]:
        if not block:
            return
        text = "\n".join(self.live.lines[block[0] : block[-1] + 1])
        inputs = cited(self.memory, text)
        for old in filter(None, map(self.known.get, self.broken)):
            if any(own_words.rewords(text, line) for line in old.text.split("\n")):
                inputs += old.inputs
        after = self.sealed.index(steps[-1]) + 1 if steps[-1] in self.sealed else 0
        outdated_marks = self.missing.difference(self.originals, self.separated)
        replaced = outdated_marks.intersection(self.sealed[after : after + 1])
        if not inputs and any(self._may_reword(text, mark) for mark in replaced):
            # It stands where a line stood that is no longer generated, so it may repeat that line's words.
            inputs = cited(self.memory, entry_text) or list(self.episodes)
        tight = block[0] - 1 in self.marks
        yield replace(self.blank, text=text, trail=_trail(*steps), tight=tight, inputs=tuple(sorted(set(inputs))))

    def _may_reword(self, text: str, mark: str) -> bool:
        samples = self.live.samples.get(mark)
        return not samples or any(seal.find_samples(text, samples))


def _separate(memory: Memory, live: ParsedPage, current: set[str]) -> tuple[ParsedPage, set[str]]:
    """Puts the user's part of each outdated line on a line of its own, and takes out forgotten words.

    Also returns the marks of the outdated lines that may have been taken out.
    """
    found = outdated.replacements(live, current, outdated.ForgottenLinks(memory)) if live.marks else {}
    lines = []
    for number, line in enumerate(live.lines):
        parts = found.get(number)
        lines += [line] if not parts else [parts.generated, "", parts.typed] if any(parts) else []
    is_any_taken_out = any(not parts.generated for parts in found.values())
    return live._replace(lines=lines), set(live.marks or ()) - current if is_any_taken_out else set()


def _trail(*steps: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, steps))) or (notes.TOP,)
