"""Everything that the memory holds about one person."""

import re
import unicodedata
from collections.abc import Collection

from lib import people
from lib.formats import edits
from lib.formats.episode import Episode
from lib.formats.facts import type_name
from lib.formats.segments import Segment
from lib.gate import Tombstone
from lib.memory import Memory
from lib.text import fold
from recall.control.tombstones import name_hash
from wiki import notes
from wiki.people import registry

_SHORTEST_UNSPACED = 3
"""Japanese and Chinese have no word breaks, so a shorter name cannot be told from part of another word."""


def _pattern(name: str) -> str:
    spelled = r"\s*".join(map(re.escape, "".join(unicodedata.normalize("NFKC", name).split())))
    if unicodedata.east_asian_width(name[0]) != "W":
        return rf"(?<![A-Za-z]){'(?i:' + spelled + ')' if ' ' in name else spelled}(?![a-z])"
    return spelled if len(fold(name)) >= _SHORTEST_UNSPACED else rf"(?<!\w){spelled}(?=\W|$|さん|様|氏|くん|先生)"


class Person:
    """`episodes` has the ids of those that go with them. Their name within a longer one does not count."""

    def __init__(self, memory: Memory, name: str) -> None:
        self.memory, self.name = memory, name.strip()
        names = {self.name, *people.names_of(memory, self.name)}
        self._spelled = re.compile("|".join(map(_pattern, sorted(names))))
        self._tokens = {registry.token("people", people.key(one)) for one in names}
        own = set(map(fold, names))
        known = {value for (value,) in memory.db.execute("SELECT DISTINCT value FROM labels WHERE name = 'person'")}
        longer = sorted(other for other in known - own if any(one in other for one in own))
        self._namesakes = re.compile("|".join(map(_pattern, longer)) or "$^", re.IGNORECASE)
        rows = memory.db.execute("SELECT path, title, body FROM episodes ORDER BY start, path")
        paths = [path for path, title, body in rows if self._is_in(title, body)]
        self._naming = list(filter(None, map(memory.episodes.at, paths)))
        self.episodes = people.episodes_of(memory, self.name) | {
            one.id for one in self._naming if one.kind in ("minutes", "diary")
        }

    def _is_in(self, *texts: str) -> bool:
        text = unicodedata.normalize("NFKC", "\n".join(texts))
        return bool(self._spelled.search(text) and self._spelled.search(self._namesakes.sub("|", text)))

    def others_naming(self, gone: Collection[str]) -> list[Episode]:
        """A name in a session or on a web page is often someone else's, so these are left to the user."""
        return list({one.id: one for one in self._naming if one.id not in gone}.values())

    def tombstone(self) -> Tombstone:
        """Their page's notes, and each note, merge and model answer that names them. Answers are asked for again."""
        query = """SELECT digest, json FROM facts JOIN files USING (path) WHERE type != ?
                   UNION ALL SELECT digest, json FROM edits JOIN files USING (path) WHERE type != ?"""
        rows = self.memory.db.execute(query, (type_name(Segment), type_name(Tombstone)))
        naming = tuple(digest for digest, data in rows if self._is_in(data.decode().replace("\\n", " ")))
        rulings = edits.every(self.memory.db, registry.Identity)
        merges = [edit.path for edit in rulings if self._tokens & {edit.word.name, *edit.word.others}]
        digest = "SELECT digest FROM files WHERE path = ?"
        naming += tuple(self.memory.db.execute(digest, (path,)).fetchone()[0] for path in merges)
        paths = sorted(people.pages_of(self.memory, self.name))
        return Tombstone(contents=naming, pages=tuple(map(notes.address, paths)), names=tuple(map(name_hash, paths)))
