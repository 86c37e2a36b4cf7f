"""Who is who: a pure function of what episodes claim and of the user's merges and splits."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from lib import edits
from lib.episode import items_of
from lib.memory import Memory
from lib.people import bare, key
from lib.text import fingerprint, slug
from wiki import notes
from wiki.people import names


class Claim(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one episode, or a predecessor's page, says about who someone is."""

    folder: str
    name: str
    aliases: tuple[str, ...] = ()
    company: str = ""
    category: str = ""
    is_self: bool = False
    slug: str = ""
    """Of the predecessor's page. Two such pages are joined only by the user."""

    @property
    def key(self) -> str:
        return key(self.slug or self.name, self.folder)


class Entity(msgspec.Struct, kw_only=True):
    folder: str
    keys: list[str]
    """Of the names that lead here, its own first."""
    slug: str
    title: str
    aliases: list[str]
    slugs: list[str]
    """What each of those names would be called alone."""
    company: str = ""
    """The shelf of the organisation."""
    category: str = ""
    is_self: bool = False

    @property
    def shelf(self) -> str:
        return f"{self.folder}/{self.keys[0]}"

    @property
    def path(self) -> str:
        return f"wiki/{self.folder}/{self.slug}.md"


class Identity(msgspec.Struct, frozen=True):
    """The user's word that names are, or are not, one. It holds their `token`s, so it repeats no name."""

    same: bool
    name: str
    others: tuple[str, ...]


Rulings = dict[frozenset[str], tuple[bool, str]]


class Seen(NamedTuple):
    claim: Claim
    first: float
    last: float
    times: int


class Typed(NamedTuple):
    folder: str
    name: str
    field: str
    value: str


def token(folder: str, name_key: str) -> str:
    return fingerprint(folder, name_key)


def rulings(memory: Memory) -> Rulings:
    """For pairs of tokens, oldest first: whether they are one, and which keeps its page."""
    ruled: Rulings = {}
    for edit in edits.every(memory.db, Identity, published=True):
        for other in edit.word.others:
            ruled.pop(pair := frozenset((edit.word.name, other)), None)
            ruled[pair] = (edit.word.same, edit.word.name)
    return ruled


def load(memory: Memory, folder: str = "") -> dict[str, Entity]:
    rows = memory.db.execute("SELECT shelf, json FROM wiki_entities WHERE shelf LIKE ? ORDER BY shelf", (f"{folder}%",))
    return {shelf: msgspec.json.decode(data, type=Entity) for shelf, data in rows}


def get(memory: Memory, shelf: str) -> Entity | None:
    row = memory.db.execute("SELECT json FROM wiki_entities WHERE shelf = ?", (shelf,)).fetchone()
    return msgspec.json.decode(row[0], type=Entity) if row else None


def named(memory: Memory, folder: str, name_key: str) -> Entity | None:
    row = memory.db.execute("SELECT shelf FROM wiki_names WHERE folder = ? AND key = ?", (folder, name_key)).fetchone()
    return get(memory, row[0]) if row else None


def work_out(memory: Memory) -> dict[str, Entity]:
    seen: dict[str, dict[str, list[Seen]]] = {"people": defaultdict(list), "orgs": defaultdict(list)}
    query = "SELECT claim, min(start), max(start), count(*) FROM wiki_claims GROUP BY claim ORDER BY 2, 1"
    for data, *counts in memory.db.execute(query):
        claim = msgspec.json.decode(data, type=Claim)
        seen[claim.folder][claim.key].append(Seen(claim, *counts))
    typed = _typed(memory, seen)
    ruled = _with_typed_aliases(typed, rulings(memory))
    orgs = [_entity("orgs", keys, seen["orgs"]) for keys in _Groups("orgs", seen["orgs"], ruled, {}).all()]
    employers = {name: org.shelf for org in orgs for name in org.keys}
    people, votes = [], Counter[str]()
    for keys in _Groups("people", seen["people"], ruled, employers).all():
        people.append(person := _entity("people", keys, seen["people"]))
        said = sorted((s for name in keys for s in seen["people"][name]), key=lambda s: (-s.last, s.claim.company))
        person.company = next(filter(None, (employers.get(key(s.claim.company, "orgs")) for s in said)), "")
        votes[person.shelf] = sum(s.times * (1000 if s.claim.slug else 1) for s in said if s.claim.is_self)
    everyone = {(entity.folder, name): entity for entity in (*people, *orgs) for name in entity.keys}
    for folder, name, field, value in typed:
        entity = everyone[folder, name]
        if field == "aliases" and value not in (entity.title, *entity.aliases):
            entity.aliases.append(value)
        elif field == "company" and folder == "people":
            entity.company = employers.get(key(value, "orgs"), "")
        elif field == "is_self":
            votes[entity.shelf] = max(votes.values(), default=0) + 1 if value.lower() == "true" else 0
    if people and votes[(recorder := min(people, key=lambda p: (-votes[p.shelf], p.shelf))).shelf]:
        recorder.is_self = True
    return {entity.shelf: entity for entity in (*people, *orgs)}


def _typed(memory: Memory, seen: dict[str, dict[str, list[Seen]]]) -> list[Typed]:
    """What the user wrote in the front matter of these pages, oldest first."""
    if not memory.db.execute("SELECT 1 FROM wiki_notes").fetchone():
        return []
    pages = {
        notes.address(f"wiki/{folder}/{_slug(_best(claims))}.md"): (folder, name)
        for folder, found in seen.items()
        for name, claims in found.items()
    }
    return [
        Typed(*pages[note.page], note.field, value)
        for note in notes.on(memory, pages, "").values()
        for value in items_of({"value": note.value}, "value")
    ]


def _with_typed_aliases(typed: list[Typed], ruled: Rulings) -> Rulings:
    """Typing an alias merges that name's page into this one, unless a merge or a split says otherwise."""
    aliases = [(t.folder, t.name, key(t.value, t.folder)) for t in typed if t.field == "aliases"]
    tokens = ((token(folder, name), token(folder, alias)) for folder, name, alias in aliases)
    return {frozenset(pair): (True, pair[0]) for pair in tokens if frozenset(pair) not in ruled} | ruled


def _best(seen: list[Seen]) -> Claim:
    return min((s.claim for s in seen), key=lambda claim: (not claim.slug, claim.slug == claim.name))


def _slug(claim: Claim) -> str:
    return claim.slug or slug(bare(claim.name, claim.folder), "unnamed", lower=False, limit=200)


def _entity(folder: str, keys: list[str], seen: dict[str, list[Seen]]) -> Entity:
    best = [_best(seen[name]) for name in keys]
    own, claims = best[0], [s.claim for name in keys for s in seen[name]]
    title = bare(own.name) if folder == "people" else own.name
    spellings = {text for claim in claims for text in (claim.name, *claim.aliases)}
    return Entity(
        folder=folder,
        keys=keys,
        slug=_slug(own),
        title=title,
        aliases=sorted(spellings.union(filter(None, (claim.slug for claim in best[1:]))) - {title}),
        slugs=list(map(_slug, best)),
        category=next((c.category for c in claims if c.category not in ("", "other")), "other" * (folder == "orgs")),
    )


class _Groups:
    """Joins a name to the one other that gave it as an alias, and then as the user has ruled."""

    def __init__(self, folder: str, seen: dict[str, list[Seen]], ruled: Rulings, employers: dict[str, str]) -> None:
        self.employers = employers
        self.folder, self.seen, self.groups = folder, seen, {name: [name] for name in seen}
        tokens = {token(folder, name): name for name in seen} if ruled else {}
        known = {frozenset(tokens[t] for t in pair): word for pair, word in ruled.items() if pair <= tokens.keys()}
        self.apart = {pair for pair, (same, _) in known.items() if not same}
        claimants = defaultdict(set)
        for name, claims in seen.items():
            for alias in {key(alias, folder) for s in claims for alias in s.claim.aliases} & seen.keys() - {name}:
                claimants[alias].add(name)
        for name, (owner, *rivals) in sorted(claimants.items()):
            if not rivals and self._is_alias(name, owner):
                self._join(*sorted((self.groups[name][0], self.groups[owner][0]), key=self._precedence))
        for pair, (same, keeper) in known.items():
            if same and len(pair) == 2:
                self._join(tokens[keeper], *(pair - {tokens[keeper]}))

    def all(self) -> Iterable[list[str]]:
        return [group for name, group in self.groups.items() if group[0] == name]

    def _is_full(self, name: str) -> bool:
        return any(names.is_full(s.claim.name, self.folder) for s in self.seen[name])

    def _is_inherited(self, name: str) -> bool:
        return any(s.claim.slug for s in self.seen[name])

    def _precedence(self, name: str) -> tuple[bool, bool, float, bool, int, str]:
        first = self.seen[name][0]
        return (
            not self._is_inherited(name),
            not self._is_full(name),
            first.first,
            not first.claim.aliases,
            len(name),
            name,
        )

    def _is_alias(self, name: str, owner: str) -> bool:
        ours, theirs = self.groups[name], self.groups[owner]
        if any(frozenset(pair) in self.apart for pair in itertools.product(ours, theirs)):
            return False
        if any(map(self._is_inherited, ours)) and any(map(self._is_inherited, theirs)):
            return False
        a, b = (
            {self.employers.get(key(s.claim.company, "orgs")) for s in self.seen[n]} - {None} for n in (name, owner)
        )
        if a and b and not a & b:
            return False
        if self._is_full(name):
            return self.folder == "orgs" or not names.differ(name, owner)
        if names.differ(name, owner) and not owner.startswith(name) and len(name) == 1:  # 林 is not short for 小林
            return False
        return not any(name in other for other in self.seen if other not in ours and other not in theirs)

    def _join(self, keeper: str, other: str) -> None:
        rest = {*self.groups[keeper], *self.groups[other]} - {keeper}
        self.groups.update(dict.fromkeys(group := [keeper, *sorted(rest)], group))
