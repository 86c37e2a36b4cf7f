"""Finds pages that are about one person or organisation. Only a shared full name is sure; the rest is suggested."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from lib.errors import BadInput
from lib.memory import Memory
from lib.store import saving
from wiki.people import names, registry
from wiki.people.lookup import key
from wiki.people.registry import Entity, Identity


class Match(NamedTuple):
    keep: Entity
    others: list[Entity]
    reason: str
    sure: bool


def _spellings(entity: Entity) -> dict[str, bool]:
    """The keys of its names, and whether each is a full name."""
    found: dict[str, bool] = defaultdict(bool)
    for name in (entity.title, entity.slug, *entity.aliases):
        found[key(name, entity.folder)] |= names.is_full(name, entity.folder)
    return {name: full for name, full in found.items() if name}


def _clash(a: Entity, b: Entity) -> bool:
    both_full = all(names.is_full(entity.title, "people") for entity in (a, b))
    return a.folder == "people" and both_full and names.differ(key(a.title), key(b.title))


def _evidence(cluster: list[Entity], prefixes: Collection[str]) -> Iterator[tuple[Entity, Entity, str, bool]]:
    holders, by_key = defaultdict(list), {name: entity for entity in cluster for name in entity.keys}
    for entity in cluster:
        for name, full in _spellings(entity).items():
            holders[name].append((entity, full))
    for name, held in sorted(holders.items()):
        for (a, full), (b, too) in itertools.combinations(held, 2):
            if full or too or not _clash(a, b):
                other_company = bool(a.company and b.company and a.company != b.company)
                yield a, b, "they share a name", (full or too) and not other_company and not _clash(a, b)
        for entity, _ in held if name in by_key else ():
            for size in range(2, len(name)):
                short = by_key.get(name[:size])
                if short and short is not entity and not names.is_full(short.title, short.folder):
                    yield entity, short, "one name begins the other", False
    yield from _prefixed(by_key, prefixes)


def _prefixed(by_key: dict[str, Entity], prefixes: Collection[str]) -> Iterator[tuple[Entity, Entity, str, bool]]:
    for name, entity in sorted(by_key.items()):
        for rest in (name.removeprefix(prefix) for prefix in sorted(prefixes) if name.startswith(prefix)):
            if rest in by_key and by_key[rest] is not entity:
                bare = by_key[rest]
                elsewhere = bool(entity.company and bare.company and entity.company != bare.company)
                rivals = any(other.startswith(rest) and other not in bare.keys for other in by_key)
                sure = not elsewhere and (names.is_full(bare.title, "people") or not rivals)
                yield bare, entity, "one name is the other with an organisation's before it", sure


def find(
    memory: Memory, everyone: list[Entity], folder: str, prefixes: list[str], rank: Callable[[Entity], tuple[int, str]]
) -> list[Match]:
    """Sure matches chain, but never so as to join two whom the user, or their full names, keep apart."""
    apart = {pair for pair, (same, _) in registry.overrides(memory).items() if not same}

    def split(a: Entity, b: Entity) -> bool:
        tokens = ([registry.token(folder, name) for name in entity.keys] for entity in (a, b))
        return any(frozenset(pair) in apart for pair in itertools.product(*tokens))

    orgs = {name for org in everyone if org.folder == "orgs" for name in _spellings(org)}
    orgs = orgs.union(key(prefix, "orgs") for prefix in prefixes) if folder == "people" else set()
    clusters = {entity.group: [entity] for entity in everyone if entity.folder == folder}
    evidence = list(_evidence([cluster[0] for cluster in clusters.values()], orgs))
    reasons, doubts = {}, {}
    for a, b, reason, sure in sorted(evidence, key=lambda found: not found[3]):
        ours, theirs = clusters[a.group], clusters[b.group]
        if ours is theirs or split(a, b):
            continue
        if sure and not any(split(x, y) or _clash(x, y) for x in ours for y in theirs):
            ours += theirs
            clusters.update((entity.group, ours) for entity in theirs)
            reasons[a.group] = reasons[b.group] = reason
        else:
            doubts[frozenset((a.group, b.group))] = Match(a, [b], reason, False)
    ranked = {group: sorted(cluster, key=rank) for group, cluster in sorted(clusters.items()) if len(cluster) > 1}
    merges = [Match(keep, rest, reasons[group], True) for group, (keep, *rest) in ranked.items() if keep.group == group]
    return [*merges, *doubts.values()]


def look_up(everyone: list[Entity], name: str, folders: Collection[str]) -> tuple[Entity, str]:
    """The page meant by a name, a slug or a path, and the key by which it was found."""
    stem = name.rpartition("/")[2].removesuffix(".md") if name.endswith(".md") else name
    wanted = [(entity, key(stem, entity.folder)) for entity in everyone if entity.folder in folders]
    found = [(e, k) for e, k in wanted if k in e.keys] or [(e, e.keys[0]) for e, k in wanted if k in _spellings(e)]
    if len(found) > 1:
        raise BadInput(f"{name!r} fits {' and '.join(e.path for e, _ in found)}; give the slug, or --kind.")
    if not found:
        raise BadInput(f"No page is about {name!r}; wiki/index.md lists the people and organisations.")
    return found[0]


def partings(named: list[tuple[Entity, str]]) -> Iterator[tuple[Entity, str, list[str]]]:
    """For `split`: each key that is to stand alone, and those that it must stay apart from.

    A page that is named alone parts with all its other names. Several names stay apart from each other too.
    """
    given = {name for _, name in named}
    for entity, name in named:
        own = entity.keys[0]
        for leaving in entity.keys[1:] if name == own and len(named) == 1 else [name]:
            yield entity, leaving, sorted(given.union([] if leaving == own else entity.keys) - {leaving})


def rule(memory: Memory, folder: str, name: str, others: Collection[str], *, same: bool) -> None:
    tokens = tuple(registry.token(folder, other) for other in others)
    saving.save_edit(memory, Identity(same, registry.token(folder, name), tokens))
