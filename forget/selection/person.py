"""Everything that the memory holds about one person."""

import re
import unicodedata
from collections.abc import Collection

from lib import words
from lib.catalog import edit_files, fact_files
from lib.formats import edits
from lib.formats.edits import Edit
from lib.formats.episode import Episode
from lib.formats.kinds import NAMING_PEOPLE
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy.forgotten import name_hash
from lib.privacy.gate import Tombstone
from lib.text import fold
from wiki.people import lookup, registry
from wiki.user_edits import notes

_SHORTEST_UNSPACED = 3
"""Japanese and Chinese have no word breaks, so a shorter name cannot be told from part of another word."""
_SHORTEST_FULL_HAN = 4
"""Three characters can be a family name alone (長谷川), or an ordinary word (高大上)."""
_HONORIFIC = "様|氏|殿|君|先生|女士|老师|部長|課長|社長"


def _spelled(name: str) -> str:
    return r"\s*".join(map(re.escape, "".join(unicodedata.normalize("NFKC", name).split())))


def _full_pattern(name: str) -> str:
    """Matches a family and a given name together, and not as part of a longer word. Empty if `name` is one word."""
    parts = re.split(r"[\s・·]+", lookup.bare(unicodedata.normalize("NFKC", name)))
    whole = "".join(parts)
    is_long_han = len(whole) >= _SHORTEST_FULL_HAN and re.fullmatch(f"[{words.HAN}]+", whole)
    if not is_long_han and (len(parts) < 2 or len(whole) < _SHORTEST_UNSPACED):
        return ""
    if re.search(words.RUN, whole):
        spelled, longer = r"[\s・·]*".join(map(re.escape, whole)), f"[{words.HAN}ァ-ヺー]"
        return rf"(?<!{longer}){spelled}(?:(?={_HONORIFIC})|(?!{longer}))"
    capitalized = r"\s+".join(f"{re.escape(part[:1].upper())}(?i:{re.escape(part[1:])})" for part in parts)
    letter = rf"[^\W\d_{words.CJK}]"
    return rf"(?<!{letter})(?:{capitalized}|{_spelled(name) if not name.islower() else capitalized})(?!{letter})"


def _pattern(name: str) -> str:
    """Matches wherever the name may be meant."""
    spelled = _spelled(name)
    if unicodedata.east_asian_width(name[0]) != "W":
        return rf"(?<![A-Za-z]){'(?i:' + spelled + ')' if ' ' in name else spelled}(?![a-z])"
    return spelled if len(fold(name)) >= _SHORTEST_UNSPACED else rf"(?<!\w){spelled}(?=\W|$|さん|様|氏|くん|先生)"


class Person:
    """`episodes` has the ids of those that go with them.

    Only their full name makes a text theirs. One word (May, 森, さくら) may be a month, a thing or someone else, so a
    text that has no more is only pointed out. Their name within a longer one does not count at all.
    """

    def __init__(self, memory: Memory, name: str) -> None:
        self.memory, self.name = memory, name.strip()
        names = {self.name, *lookup.names_of(memory, self.name)}
        full = list(filter(None, map(_full_pattern, sorted(names))))
        self._full = re.compile("|".join(full) or "(?!)")
        self._spelled = re.compile("|".join([*full, *map(_pattern, sorted(names))]))
        self._tokens = {registry.token("people", lookup.key(one)) for one in names}
        own = set(map(fold, names))
        known = memory.episodes.label_values("person")
        longer = sorted(other for other in known - own if any(one in other for one in own))
        self._namesakes = re.compile("|".join(map(_pattern, longer)) or "$^", re.IGNORECASE)
        rows = memory.episodes.fields("path", "title", "body", order="start", retired=True)
        paths = [path for path, title, body in rows if self._has(self._spelled, title, body)]
        self._naming = list(filter(None, map(memory.episodes.at, paths)))
        self.episodes = lookup.episodes_of(memory, self.name) | {
            one.id for one in self._naming if one.kind in NAMING_PEOPLE and self._has(self._full, one.title, one.body)
        }

    def _has(self, pattern: re.Pattern[str], *texts: str) -> bool:
        text = unicodedata.normalize("NFKC", "\n".join(texts))
        return bool(pattern.search(text) and pattern.search(self._namesakes.sub("|", text)))

    def others_naming(self, gone: Collection[str]) -> list[Episode]:
        """Returns the episodes that name them and stay. A name in a session or a web page is often someone else's."""
        return list({one.id: one for one in self._naming if one.id not in gone}.values())

    def notes_naming(self) -> list[Edit[notes.Note]]:
        """Returns the user's notes on other pages that may mean them, but lack their full name and so stay."""
        own_pages, standing = (
            set(map(notes.address, lookup.pages_of(self.memory, self.name))),
            notes.standing(self.memory),
        )
        found = []
        for edit in edits.every(self.memory.db, notes.Note):
            text = f"{edit.payload.text}\n{edit.payload.value or ''}"
            is_elsewhere = edit.id in standing and edit.payload.page not in own_pages
            if is_elsewhere and self._has(self._spelled, text) and not self._has(self._full, text):
                found.append(edit)
        return found

    def tombstone(self) -> Tombstone:
        """Returns the tombstone for their pages and merges, and each note and model answer with their full name."""
        db = self.memory.db
        identities = edits.every(db, registry.Identity)
        merges = {edit.path for edit in identities if self._tokens & {edit.payload.name, *edit.payload.others}}
        naming = tuple(
            file.digest
            for files in (fact_files.find(db), edit_files.find(db))
            for file in files
            if file.type not in (Segment.TYPE, Tombstone.TYPE)
            and (file.path in merges or self._has(self._full, file.data.decode().replace("\\n", " ")))
        )
        paths = sorted(lookup.pages_of(self.memory, self.name))
        return Tombstone(contents=naming, pages=tuple(map(notes.address, paths)), names=tuple(map(name_hash, paths)))
