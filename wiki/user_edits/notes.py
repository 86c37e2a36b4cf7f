"""Stores what a user typed into a page under edits/, and merges it back each time the page is made."""

import itertools
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date
from typing import Any, ClassVar

import msgspec

from lib import markdown
from lib.catalog import files
from lib.formats import edits
from lib.formats.facts import type_name
from lib.memory import Memory
from lib.store import publishing, saving
from lib.text import fingerprint
from wiki.pages import page_file
from wiki.pages.page_file import ParsedPage
from wiki.user_edits import own_words

TOP = "top"
"""A anchor that leads to the title, whatever it says."""


class Note(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    TYPE: ClassVar[str] = "note"

    page: str
    """A fingerprint of the page's path, which may hold a name that is to be forgotten."""
    kind: str = ""
    """The kind of episode that the page is about, so that the note is as private as they are."""
    text: str = ""
    field: str = ""
    """If set, the note is `value` under this key of the front matter."""
    value: Any = None
    anchor: tuple[str, ...] = msgspec.field(default=(), name="trail")
    """The hashes of the section, the entry and the line that it follows."""
    tight: bool = False
    """No blank line came before it."""
    replaces: bool = False
    """It is the user's wording of the anchor's last line."""
    inputs: tuple[str, ...] = ()
    """The episodes whose words it may repeat. It goes when one of them does."""
    part_of: str = ""
    """The id of a reworded line, of which this note has only the user's own words. It is shown once that is not."""


class Erasure(msgspec.Struct, frozen=True):
    """The user changed or deleted this note."""

    TYPE: ClassVar[str] = "erasure"

    note: str


def address(path: str) -> str:
    return fingerprint("page", path)


def standing(memory: Memory) -> dict[str, Note]:
    """Every published note that was not erased, by id, oldest first."""
    erased = {edit.payload.note for edit in edits.every(memory.db, Erasure, published=True)}
    found = {edit.id: edit.payload for edit in edits.every(memory.db, Note, published=True)}
    erased |= {note.part_of for name, note in found.items() if name in erased and note.part_of}
    return {name: note for name, note in found.items() if name not in erased and note.part_of not in erased}


def follow(memory: Memory) -> set[str]:
    """Brings the table of notes up to date. Returns the addresses of the pages whose notes changed."""
    db = memory.db
    clocks = {edit.id: edit.clock for edit in edits.every(db, Note, published=True)}
    now = {(name, note.page, clocks[name], msgspec.json.encode(note)) for name, note in standing(memory).items()}
    before = set(map(tuple, db.execute("SELECT id, page, clock, json FROM wiki_notes")))
    db.executemany("DELETE FROM wiki_notes WHERE id = ?", [row[:1] for row in before - now])
    db.executemany("INSERT INTO wiki_notes VALUES (?, ?, ?, ?)", now - before)
    return {page for _, page, *_ in now ^ before}


def on(memory: Memory, addresses: Collection[str], kind: str) -> dict[str, Note]:
    """Returns the notes of these pages that may be shown on a page about `kind`, by id, oldest first."""
    query = "SELECT id, json FROM wiki_notes WHERE page IN (SELECT value FROM json_each(?)) ORDER BY clock, id"
    rows = memory.db.execute(query, [json.dumps([*addresses])])
    found = {name: msgspec.json.decode(data, type=Note) for name, data in rows}
    return {name: note for name, note in found.items() if _may_show(memory, note, kind)}


def _may_show(memory: Memory, note: Note, kind: str) -> bool:
    """Returns whether a page about `kind` may show a note. Even a private kind is shown on its own pages."""
    if note.kind != kind and not memory.public.allows(note.kind):
        return False
    of_this_kind = memory.episodes.ids(ids=note.inputs, kinds=[kind], current=True)
    return memory.public.has_all(set(note.inputs) - of_this_kind, retired=True)


def own_parts(notes: dict[str, Note], lines: list[str]) -> list[Note]:
    """For each reworded line that lacks one, a note with only the words that the user added, which outlives it."""
    done = {note.part_of for note in notes.values()}
    reworded = {name: note for name, note in notes.items() if note.replaces and note.inputs and name not in done}
    originals = {page_file.line_hash(line): line for line in lines} if reworded else {}
    found = []
    for name, note in reworded.items():
        parts, original = own_words.addition(note.text, note.anchor[-1:]), originals.get("".join(note.anchor[-1:]))
        if text := parts.typed if parts else original and own_words.of(note.text, original):
            inputs = note.inputs if markdown.cited(text) else ()
            found.append(msgspec.structs.replace(note, text=text, replaces=False, inputs=inputs, part_of=name))
    return found


def to_show(notes: dict[str, Note], lines: list[str]) -> dict[str, Note]:
    """Chooses between each reworded line and its own part. An addition to a line that has gone is shown alone."""
    hidden = set()
    parts = {name: note for name, note in notes.items() if note.part_of in notes}
    hashes = set(map(page_file.line_hash, lines)) if parts else set()
    for name, part in parts.items():
        is_alone = hashes.isdisjoint(part.anchor[-1:]) and own_words.addition(
            notes[part.part_of].text, part.anchor[-1:]
        )
        hidden.add(part.part_of if is_alone else name)
    return {name: note for name, note in notes.items() if name not in hidden}


def id_of(memory: Memory, note: Note) -> str:
    """Returns a note's id, made from its content so that two machines agree. A retyped note gets the next id."""
    content = msgspec.json.encode([note.page, note.text, note.field, note.value, note.anchor]) + note.part_of.encode()
    names = (fingerprint(content, str(again)) for again in itertools.count())
    return next(name for name in names if not _is_published(memory, Erasure, name))


def unsaved(memory: Memory, added: Iterable[Note], erased: Iterable[str]) -> list[tuple[str, Note | Erasure]]:
    """Returns those of these changes that the store does not have yet, with their ids."""
    changes: list[tuple[str, Note | Erasure]] = [(id_of(memory, note), note) for note in added]
    changes += [(name, Erasure(name)) for name in erased if name not in dict(changes)]
    return [(name, change) for name, change in changes if not _is_published(memory, type(change), name)]


def keep(memory: Memory, added: Iterable[Note], erased: Iterable[str]) -> bool:
    """Saves and publishes these changes at once, and returns whether any was new."""
    news = unsaved(memory, added, erased)
    for name, change in news:
        publishing.publish(memory, saving.save_edit(memory, change, name).path)
    return bool(news)


def _is_published(memory: Memory, shape: type, name: str) -> bool:
    file = files.get(memory.db, f"edits/{type_name(shape)}/{name}.json")
    return bool(file and not file.staged and not file.error)


def hashes_of(note: Note) -> list[str]:
    if note.field:
        return list(page_file.values({note.field: note.value}))
    return [page_file.line_hash(line) for line in note.text.split("\n") if line.strip()]


def merge_notes(meta: dict[str, Any], lines: list[str], notes: dict[str, Note]) -> ParsedPage:
    """The generated page with the notes in their places."""
    parsed = page_file.generated(meta, lines)._replace(lines=[], notes={name: hashes_of(notes[name]) for name in notes})
    hashes = [page_file.line_hash(line) for line in lines] if notes else []
    slots = [[line] for line in lines]
    for note in notes.values():
        if note.field:
            parsed.meta[note.field] = _joined(parsed.meta.get(note.field), note.value)
            continue
        text = note.text.split("\n")
        at, exact = _place(lines, hashes, note.anchor)
        if exact and note.replaces and slots[at][0] == lines[at]:
            slots[at][0] = note.text
        elif exact and note.tight:
            slots[at] += text
        else:
            slots[at] += ["", *text, *([""] if "".join(lines[at + 1 : at + 2]) else [])]
    parsed.lines.extend(line for slot in slots for line in slot)
    return parsed


def _joined(generated: Any, typed: Any) -> Any:
    if isinstance(generated, list | tuple) and isinstance(typed, list):
        return [*generated, *(item for item in typed if item not in generated)]
    return unquoted(typed)


def unquoted(typed: Any) -> Any:
    """Converts text to the boolean, number or date that it spells, so that it gains no quotes when written."""
    if isinstance(typed, str) and re.fullmatch(r"true|false|-?(0|[1-9]\d{0,14})(\.\d{0,5}[1-9])?", typed, re.ASCII):
        return json.loads(typed)
    with suppress(TypeError, ValueError):
        if str(day := date.fromisoformat(typed)) == typed:
            return day
    return typed


def _place(lines: list[str], hashes: list[str], anchor: tuple[str, ...]) -> tuple[int, bool]:
    """The line that a note follows, and whether it is the very one. If that is gone, the end of its section."""
    if anchor == (TOP,):
        return 0, True
    at = -1
    for step in anchor:
        if step not in hashes[max(at, 0) :]:
            break
        at = hashes.index(step, max(at, 0))
    else:
        if anchor:
            return at, True
    ends = ("## ", "### ") if lines[at].startswith("### ") else ("## ",)
    end = next((n for n in range(at + 1, len(lines)) if at >= 0 and lines[n].startswith(ends)), len(lines))
    return max(n for n in range(end) if lines[n].strip()), False
