"""Who is who: a pure function of what episodes claim, of what the user typed, and of their merges and splits."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from lib.formats.episode import items_of
from lib.memory import Memory
from lib.text import slug
from wiki.people import claims, names
from wiki.people.claims import Claim, Seen
from wiki.people.lookup import bare, key
from wiki.people.registry import Entity, Overrides, overrides, token
from wiki.user_edits import notes

_VOTES_OF_A_PAGE = 1000
"""Version 3's `is_self` page outweighs any likely number of a model's guesses."""


class Typed(NamedTuple):
    """A value in the front matter of a name's page."""

    folder: str
    name: str
    field: str
    value: str


def work_out(memory: Memory) -> dict[str, Entity]:
    """Everyone, by group."""
    seen = claims.seen(memory)
    typed = _typed(memory, seen)
    decided = _with_typed_aliases(typed, overrides(memory))
    orgs = [_entity("orgs", keys, seen["orgs"]) for keys in _Clusters("orgs", seen["orgs"], decided, {}).all()]
    employers = {name: org.group for org in orgs for name in org.keys}
    clusters = _Clusters("people", seen["people"], decided, employers)
    clusters.join_the_writers_scripts(memory)
    people, votes = [], Counter[str]()
    for keys in clusters.all():
        people.append(person := _entity("people", keys, seen["people"]))
        said = sorted(clusters.said(keys), key=lambda s: (-s.last, s.claim.company))
        person.company = next(filter(None, (employers.get(key(s.claim.company, "orgs")) for s in said)), "")
        votes[person.group] = clusters.self_votes(keys)
    everyone = {(entity.folder, name): entity for entity in (*people, *orgs) for name in entity.keys}
    for folder, name, field, value in typed:
        entity = everyone[folder, name]
        if field == "aliases" and value not in (entity.title, *entity.aliases):
            entity.aliases.append(value)
        elif field == "company" and folder == "people":
            entity.company = employers.get(key(value, "orgs"), "")
        elif field == "is_self":
            votes[entity.group] = max(votes.values(), default=0) + 1 if value.lower() == "true" else 0
    if people and votes[(writer := min(people, key=lambda p: (-votes[p.group], p.group))).group]:
        writer.is_self = True
    return {entity.group: entity for entity in (*people, *orgs)}


def _typed(memory: Memory, seen: dict[str, dict[str, list[Seen]]]) -> list[Typed]:
    """Oldest first."""
    pages = {
        notes.address(f"wiki/{folder}/{_slug(_best(said))}.md"): (folder, name)
        for folder, found in seen.items()
        for name, said in found.items()
    }
    return [
        Typed(*pages[note.page], note.field, value)
        for note in notes.on(memory, pages, "").values()
        for value in items_of({"value": note.value}, "value")
    ]


def _with_typed_aliases(typed: list[Typed], decided: Overrides) -> Overrides:
    """Typing an alias merges that name's page into this one, unless a merge or a split says otherwise."""
    aliases = [(t.folder, t.name, key(t.value, t.folder)) for t in typed if t.field == "aliases"]
    tokens = ((token(folder, name), token(folder, alias)) for folder, name, alias in aliases)
    return {frozenset(pair): (True, pair[0]) for pair in tokens if frozenset(pair) not in decided} | decided


def _best(seen: list[Seen]) -> Claim:
    """The claim that names the page: one with a slug, best with a title too; otherwise the oldest."""
    return min((s.claim for s in seen), key=lambda claim: (not claim.slug, claim.slug == claim.name))


@lru_cache(maxsize=4096)
def _slug(claim: Claim) -> str:
    return claim.slug or slug(bare(claim.name, claim.folder), "unnamed", lower=False, limit=200)


def _entity(folder: str, keys: list[str], seen: dict[str, list[Seen]]) -> Entity:
    best = [_best(seen[name]) for name in keys]
    said = [s.claim for name in keys for s in seen[name]]
    title = bare(best[0].name) if folder == "people" else best[0].name
    spellings = {text for claim in said for text in (claim.name, *claim.aliases)}
    category = next((claim.category for claim in said if claim.category not in ("", "other")), "other")
    return Entity(
        folder=folder,
        keys=keys,
        slug=_slug(best[0]),
        title=title,
        aliases=sorted(spellings.union(claim.slug for claim in best[1:]) - {title, ""}),
        slugs=list(map(_slug, best)),
        category=category if folder == "orgs" else "",
    )


class _Clusters:
    """Joins a name to the one other that gave it as an alias, and then as the user has decided. Names are keys here."""

    def __init__(self, folder: str, seen: dict[str, list[Seen]], decided: Overrides, employers: dict[str, str]) -> None:
        self.folder, self.seen, self.employers = folder, seen, employers
        self.clusters = {name: [name] for name in seen}
        tokens = {token(folder, name): name for name in seen} if decided else {}
        known = {frozenset(tokens[t] for t in pair): word for pair, word in decided.items() if pair <= tokens.keys()}
        self.apart = {pair for pair, (same, _) in known.items() if not same}
        claimants = defaultdict(set)
        for name, said in seen.items():
            for alias in {key(alias, folder) for s in said for alias in s.claim.aliases}:
                if alias in seen and alias != name:
                    claimants[alias].add(name)
        for name, (owner, *rivals) in sorted(claimants.items()):
            if not rivals and self._may_join(name, owner) and self._is_alias(name, owner):
                self._join(*sorted((self.clusters[name][0], self.clusters[owner][0]), key=self._precedence))
        for pair, (same, keeper) in known.items():
            if same and len(pair) == 2:
                self._join(tokens[keeper], *(pair - {tokens[keeper]}))

    def all(self) -> list[list[str]]:
        return [cluster for name, cluster in self.clusters.items() if cluster[0] == name]

    def said(self, cluster: Iterable[str]) -> list[Seen]:
        return [s for name in cluster for s in self.seen[name]]

    def self_votes(self, cluster: Iterable[str]) -> int:
        return sum(s.times * (_VOTES_OF_A_PAGE if s.claim.slug else 1) for s in self.said(cluster) if s.claim.is_self)

    def join_the_writers_scripts(self, memory: Memory) -> None:
        """Whoever signs as Kei Arai in English and as 新井慧 in Japanese is one, unless some record names both."""
        writers = sorted(
            (cluster for cluster in self.all() if self.self_votes(cluster)), key=lambda g: (-self.self_votes(g), g)
        )
        for other in writers[1:]:
            if {names.is_latin(name) for name in writers[0]}.isdisjoint(map(names.is_latin, other)):
                ours, theirs = (claims.sources(memory, self.folder, cluster) for cluster in (writers[0], other))
                if ours.isdisjoint(theirs) and self._may_join(writers[0][0], other[0]):
                    self._join(*sorted((writers[0][0], other[0]), key=self._precedence))
                return

    def _is_full(self, name: str) -> bool:
        return any(names.is_full(s.claim.name, self.folder) for s in self.seen[name])

    def _has_slug(self, name: str) -> bool:
        return any(s.claim.slug for s in self.seen[name])

    def _precedence(self, name: str) -> tuple[object, ...]:
        """Which of two names the page keeps: version 3's, then a full one, then the older."""
        oldest = self.seen[name][0]
        standing = not self._has_slug(name), not self._is_full(name)
        return *standing, oldest.first, not oldest.claim.aliases, len(name), name

    def _may_join(self, name: str, other: str) -> bool:
        """Returns False if the user split the names, each has its own slug, or their employers differ."""
        ours, theirs = self.clusters[name], self.clusters[other]
        if any(frozenset(pair) in self.apart for pair in itertools.product(ours, theirs)):
            return False
        if any(map(self._has_slug, ours)) and any(map(self._has_slug, theirs)):
            return False
        a, b = (
            {self.employers.get(key(s.claim.company, "orgs")) for s in self.seen[n]} - {None} for n in (name, other)
        )
        return not (a and b and a.isdisjoint(b))

    def _is_alias(self, name: str, owner: str) -> bool:
        """Returns whether `name` can be an alias of `owner`. A short name must fit nobody else."""
        if self._is_full(name):
            return self.folder == "orgs" or not names.differ(name, owner)
        if names.differ(name, owner) and not owner.startswith(name) and len(name) == 1:  # 林 is not short for 小林
            return False
        joined = {*self.clusters[name], *self.clusters[owner]}
        return not any(name in other and other not in joined for other in self.seen)

    def _join(self, keeper: str, other: str) -> None:
        rest = {*self.clusters[keeper], *self.clusters[other]} - {keeper}
        cluster = [keeper, *sorted(rest)]
        self.clusters.update(dict.fromkeys(cluster, cluster))
