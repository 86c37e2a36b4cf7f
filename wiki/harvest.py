"""Finds what a user typed, changed or deleted on a page since it was sealed."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from lib import markdown
from lib.formats import layout
from lib.memory import Memory
from wiki import notes, seal
from wiki.notes import Note
from wiki.seal import Sheet

_COMPARED_CHARACTERS = 1000


def cited(memory: Memory, text: str) -> list[str]:
    """The ids of the episodes that a piece of a page links to."""
    return list(dict.fromkeys(episode.id for path in markdown.cited(text) if (episode := memory.episodes.at(path))))


def _rewords(line: str, original: str) -> bool:
    """Whether most of `original` survives in `line`."""
    old, new = (re.sub(r"\]\([^)]*\)", "", text)[:_COMPARED_CHARACTERS] for text in (original, line))
    runs = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return sum(run.size for run in runs if run.size > 2) > len(old) / 2


class Draft(NamedTuple):
    """A page as it would be made now."""

    path: str
    sheet: Sheet
    """With the generated lines only."""
    notes: dict[str, Note]
    episodes: Collection[str]


class Harvest:
    """Compares a live page with its own seal or, if that is lost, with the draft's. Lines are known by their marks."""

    def __init__(self, memory: Memory, draft: Draft, live: Sheet) -> None:
        fresh = draft.sheet
        self.memory, self.live, self.known, self.episodes = memory, live, draft.notes, tuple(sorted(draft.episodes))
        self.blank = Note(page=notes.address(draft.path), kind=layout.page_kind(draft.path))
        self.sealed = (fresh.marks or []) if live.marks is None else live.marks[1:]
        self.shown = fresh.notes if live.marks is None else live.notes
        self.generated = set(self.sealed)
        self.marks = {n: seal.mark(line) for n, line in enumerate(live.lines) if line.strip()}
        self.values = seal.values(live.meta)
        self.missing = self.generated - {*self.marks.values(), *self.values}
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
        return added, [*(self.broken if self.live.marks is not None else ()), *outgrown]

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
            original = next((m for m, text in self.originals.items() if is_typed and _rewords(line, text)), "")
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

    def _note(self, block: list[int], steps: tuple[str, str, str], entry_text: str) -> Iterator[Note]:
        if not block:
            return
        text = "\n".join(self.live.lines[block[0] : block[-1] + 1])
        inputs = cited(self.memory, text)
        for old in filter(None, map(self.known.get, self.broken)):
            if any(_rewords(text, line) for line in old.text.split("\n")):
                inputs += old.inputs
        after = self.sealed.index(steps[-1]) + 1 if steps[-1] else 0
        if not inputs and (self.missing - self.originals.keys()).intersection(self.sealed[after : after + 1]):
            # It stands where a line stood that is no longer generated, so it may repeat that line's words.
            inputs = cited(self.memory, entry_text) or list(self.episodes)
        tight = block[0] - 1 in self.marks
        yield replace(self.blank, text=text, trail=_trail(*steps), tight=tight, inputs=tuple(sorted(set(inputs))))


def _trail(*steps: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, steps))) or (notes.TOP,)
