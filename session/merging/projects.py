"""Gives all the checkouts of a repository one project name, and lists the merges that only the user can decide.

The names are derived data. They apply in the catalog, and an episode's file keeps the name that it was written with.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from lib import database
from lib.catalog import mirror
from lib.catalog.changes import Change
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.formats.episode import NO_PROJECT
from lib.memory import Memory
from lib.privacy.forgotten import overlaps
from lib.privacy.gate import Gate, project_hash
from lib.text import fingerprint, fold, nfc, one_line
from session import repository
from session.merging import evidence, grouping
from session.merging.grouping import Checkout

_DIRTY = DirtyKeys("merged")


class Merge(NamedTuple):
    project: str
    into: str
    sessions: int
    reason: str
    repositories: list[str]


def _checkouts(memory: Memory) -> dict[str, Checkout]:
    checkouts: dict[str, Checkout] = {}
    rows = Counter(memory.episodes.fields("meta.repository", "meta.cwd", "meta.project", kinds=["session"]))
    for (key, cwd, written), count in rows.items():
        if key and isinstance(key, str) and written != NO_PROJECT:
            checkout = checkouts.setdefault(key, Checkout(key))
            checkout.sessions += count
            checkout.folders |= {repository.main_checkout(str(place)) for place in (key, cwd) if place}
    shown = evidence.by_repository(memory)
    for key, checkout in checkouts.items():
        checkout.folders -= set(repository.NO_PLACE)
        checkout.commits, checkout.files = set(shown[key]["commit"]), set(shown[key]["file"])
        printed = shown[key]["remote"]
        usual = (remote for remote, count in printed.items() if 3 * count > 2 * sum(printed.values()))
        checkout.remote = key if repository.is_remote(key) else next(usual, "")
    return checkouts


def _candidates(group: list[Checkout], written: dict[str, set[str]], chosen: dict[str, str]) -> Iterator[str]:
    """Yields the names for a group, best first: the user's, that of a checkout which git knew, the repository's."""
    by_size = sorted(group, key=lambda one: -one.sessions)
    yield from (chosen[name] for one in by_size for name in (one.key, *sorted(written[one.key])) if name in chosen)
    yield from (
        name for one in group if one.key == one.remote for name in sorted(written[one.key]) if one.name not in name
    )
    votes = Counter[str]()
    for one in group:
        votes[one.name] += one.sessions
    usual = next(one for one in by_size if votes[one.name] == max(votes.values()))
    place = next((one.remote for one in group if one.remote), repository.main_checkout(usual.key))
    *_, owner, name = "", *repository.parts(place)
    name = one_line(name).lstrip(".")
    yield from (name, f"{owner}-{name}".strip("-."), f"{name}-{fingerprint(place)[:6]}")


def _would_be_forgotten(memory: Memory, keys: set[str], names: set[str], name: str) -> bool:
    """Whether taking this name would bring episodes under a `forget --project` that was not meant for them."""
    rules = [rule for rule in Gate.of_store(memory).by_project if project_hash(name) in rule.hashes]
    rows = memory.episodes.fields("meta.repository", "meta.project", "spans") if rules else ()
    return any(
        overlaps(msgspec.json.decode(spans), *span)
        for key, written, spans in rows
        if (key in keys if key else written in names)
        for rule in rules
        if not any(project_hash(str(own)) in rule.hashes for own in (key, written))
        for span in rule.ranges()
    )


def _names(memory: Memory) -> dict[str, str]:
    """Returns the merged projects' names, by repository key and by each name that they replace."""
    chosen, names = memory.settings.projects, dict[str, str]()
    written: dict[str, set[str]] = defaultdict(set)
    users: dict[str, set[str]] = defaultdict(set)
    for key, name in set(memory.episodes.fields("meta.repository", "meta.project", kinds=["session"])):
        if isinstance(key, str) and isinstance(name, str):
            written[key].add(nfc(name))
            users[fold(name)].add(key)
    groups = grouping.groups(_checkouts(memory))
    for group in sorted(groups, key=lambda group: -sum(one.sessions for one in group)):
        keys = {key for one in group for key in (one.key, one.remote) if key}
        if len(keys) == 1:
            continue
        own = {name for key in keys for name in written[key]}
        replaced = {name for name in own if users[fold(name)] <= keys}
        for name in _candidates(group, written, chosen):
            is_free = name in chosen.values() or name in own or not users[fold(name)]
            if name and is_free and not _would_be_forgotten(memory, keys, replaced, name):
                names |= dict.fromkeys(keys | replaced, name)
                users[fold(name)] |= keys
                break
    return names


def _mark(memory: Memory, batch: list[Change]) -> None:
    if any(change.area in ("episode", "snapshot") for change in batch):
        _DIRTY.mark(memory.db, ["all"])


def _merge(memory: Memory) -> bool:
    for dirty in _DIRTY.oldest(memory.db):
        names = _names(memory)
        with database.transaction(memory.db):
            if _DIRTY.finish(memory.db, dirty):
                mirror.merge_projects(memory.db, names)
        return True
    return False


MERGED = Derived(
    name="merged",
    version=1,
    apply=_mark,
    work=_merge,
    settings=lambda memory: memory.settings.projects,
    needs=[evidence.EVIDENCE.derived],
)


def doubtful(memory: Memory) -> list[Merge]:
    """Returns the projects that may be part of a larger one, each with the largest that it shows a sign of."""
    MERGED.update(memory)
    checkouts, sizes = _checkouts(memory), memory.visible.count_by("project", kinds=["session"])
    shown = dict(memory.visible.fields("meta.repository", "project", kinds=["session"]))
    signs: dict[str, dict[str, grouping.Link]] = defaultdict(dict)
    for link in sorted(grouping.links(checkouts), key=lambda link: (link.is_sure, "shared" in link.reason)):
        pair = {shown.get(link.one), shown.get(link.other)}
        if len(pair) == 2 and None not in pair:
            smaller, larger = sorted(map(str, pair), key=lambda name: (sizes[name], -len(name), name))
            signs[smaller][larger] = link
    merges: dict[str, Merge] = {}
    for name in sorted(signs, key=lambda name: (sizes[name], -len(name), name), reverse=True):
        keys = sorted(key for key in checkouts if shown.get(key) == name)
        if not any(key in memory.settings.projects for key in keys):  # or the user has decided already
            into, link = max(signs[name].items(), key=lambda sign: sizes[sign[0]])
            remotes = {checkouts[link.one].remote, checkouts[link.other].remote} - {""}
            reason = link.reason + (", but another remote" if len(remotes) > 1 else "")
            merges[name] = Merge(name, merges[into].into if into in merges else into, sizes[name], reason, keys)
    return list(merges.values())


def apply(memory: Memory, merges: list[Merge]) -> None:
    """Saves the merges in store.toml, so that they hold on every machine."""
    for merge in merges:
        for key in merge.repositories:
            memory.change_setting(["projects", key], merge.into)
    MERGED.update(memory)
