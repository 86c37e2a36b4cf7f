"""Records what each episode or stored page says about who someone is."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from lib.memory import Memory
from wiki.people.lookup import key


class Claim(msgspec.Struct, frozen=True, omit_defaults=True):
    folder: str
    name: str
    aliases: tuple[str, ...] = ()
    company: str = ""
    category: str = ""
    is_self: bool = False
    slug: str = ""
    """Of version 3's page. Two such pages are joined only by the user."""

    @property
    def key(self) -> str:
        return key(self.slug or self.name, self.folder)


class Seen(NamedTuple):
    """A claim, with when and how often it was made."""

    claim: Claim
    first: float
    last: float
    times: int


def replace(memory: Memory, source: str, start: float, claims: Iterable[Claim]) -> bool:
    """Sets all of one source's claims. False if it neither had nor has any."""
    had = memory.db.execute("DELETE FROM wiki_claims WHERE source = ?", (source,)).rowcount
    rows = [(msgspec.json.encode(claim), start, source, claim.folder, claim.key) for claim in claims if claim.key]
    memory.db.executemany("INSERT OR IGNORE INTO wiki_claims VALUES (?, ?, ?, ?, ?)", rows)
    return bool(had or rows)


def sources(memory: Memory, folder: str, keys: Iterable[str]) -> set[str]:
    query = "SELECT source FROM wiki_claims WHERE folder = ? AND key = ?"
    return {source for name in keys for (source,) in memory.db.execute(query, (folder, name))}


def seen(memory: Memory) -> dict[str, dict[str, list[Seen]]]:
    """By folder and then by the name's key, oldest first."""
    found: dict[str, dict[str, list[Seen]]] = {"people": defaultdict(list), "orgs": defaultdict(list)}
    query = "SELECT claim, folder, key, min(start), max(start), count(*) FROM wiki_claims GROUP BY claim ORDER BY 4, 1"
    for data, folder, name, *counts in memory.db.execute(query):
        found[folder][name].append(Seen(msgspec.json.decode(data, type=Claim), *counts))
    return found
