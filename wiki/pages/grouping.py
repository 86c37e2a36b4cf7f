"""Sorts episodes into page groups, in three stages: summarize each, work out who is who, assign the groups.

A stage begins only when those before it have nothing left. So however long the backlog, each summary is made once, and
the registry of people is worked out once.
"""

from collections.abc import Collection

import msgspec

from lib import database
from lib.catalog import fact_files
from lib.catalog.changes import Change
from lib.catalog.dirty import DirtyKeys
from lib.formats.episode import Episode
from lib.formats.kinds import WIKI_FOLDERS
from lib.memory import Memory
from lib.text import fingerprint
from wiki.pages import episode_summaries, groups, project_names, stale
from wiki.pages.episode_summaries import EpisodeSummary
from wiki.people import claims, identifying, registry
from wiki.version3 import profiles as v3_profiles
from wiki.version3.lines import V3Lines

_SUMMARIES, _PEOPLE, _GROUPS = DirtyKeys("wiki.summaries"), DirtyKeys("wiki.people"), DirtyKeys("wiki.groups")
"""The work of each stage. The keys are episode ids, except that the registry of people has only the key ""."""
TO_REVIEW = DirtyKeys("wiki.review")
"""The groups that may need a new overview or a web check."""
_BATCH = 500
_FACTS_ON_A_SUMMARY = ("account", "article", V3Lines.TYPE, "named", "segment")
_EDITS_OF_WHO_IS_WHO = ("identity", "note", "erasure")


def take_in(memory: Memory, changes: list[Change]) -> None:
    """Notes the work that these changes make."""
    episodes = {change.key for change in changes if change.area == "episode"}
    facts = {tuple(change.key.split("/", 1)) for change in changes if change.area == "fact"}
    facts.update((fact.type, fact.subject) for fact in fact_files.find(memory.db, drawn_from=episodes))

    def subjects(*types: str) -> set[str]:
        return {subject for type_, subject in facts if type_ in types}

    _SUMMARIES.mark(memory.db, episodes | subjects(*_FACTS_ON_A_SUMMARY))
    for subject in subjects(v3_profiles.V3Page.TYPE):
        _set_claims(memory, subject, 0, v3_profiles.claims(memory, subject))
    if any(change.area == "edit" and change.key in _EDITS_OF_WHO_IS_WHO for change in changes):
        _PEOPLE.mark(memory.db, [""])
    if about := subjects("overview"):
        _touch(memory, [group for group in groups.names(memory) if fingerprint(group) in about])
    if about := subjects("orgcheck", v3_profiles.V3Page.TYPE):
        everyone = registry.load(memory).values()
        _touch(memory, [e.group for e in everyone if about.intersection(e.check_subjects + v3_profiles.subjects(e))])


def advance(memory: Memory) -> bool:
    """Does one batch of the earliest stage that has work, and returns whether any had."""
    db = memory.db
    if not any(stage.has_any(db) for stage in (_SUMMARIES, _PEOPLE, _GROUPS)):
        return False
    with database.transaction(db):
        if ids := _SUMMARIES.take(db, _BATCH):
            copies = [copy for episode_id in ids for copy in _make_summary(memory, episode_id)]
            _GROUPS.mark(db, [*ids, *copies])
        elif _PEOPLE.take(db):
            _update_registry(memory)
        else:
            touched = {group for episode_id in _GROUPS.take(db, _BATCH) for group in _assign_groups(memory, episode_id)}
            _touch(memory, touched)
            if any(group.startswith("projects/") for group in touched):
                project_names.update(memory)
    return True


def _touch(memory: Memory, touched: Collection[str]) -> None:
    stale.mark(memory, stale.GROUP_PAGES, touched)
    TO_REVIEW.mark(memory.db, touched)


def _set_claims(memory: Memory, source: str, start: float, made: list[claims.Claim]) -> None:
    if claims.replace(memory, source, start, made):
        _PEOPLE.mark(memory.db, [""])


def _home(episode: Episode, summary: EpisodeSummary) -> str:
    if episode.kind == "session":
        return f"projects/{episode.project or 'default'}"
    return "references" if episode.kind == "web" else f"{episode.kind}/{summary.day[:7].replace('-', '')}"


def _make_summary(memory: Memory, episode_id: str) -> list[str]:
    """Returns the ids of all copies of a web page, since only the newest is grouped."""
    db, episode = memory.db, memory.episodes.get(episode_id)
    urls = [url for (url,) in db.execute("DELETE FROM wiki_summaries WHERE id = ? RETURNING url", (episode_id,))]
    if episode and episode.kind in WIKI_FOLDERS and not episode.staged and episode.is_listed:
        summary = episode_summaries.make(memory, episode)
        is_public = memory.public.allows(episode.kind)
        unread = is_public and not summary.read and episode.kind != "session" and episode.host == memory.host
        unread = unread and episode.text("summary") != "on-request"  # a folder of notes is read only if asked for
        row = (episode.id, _home(episode, summary), episode.start, summary.url, unread, msgspec.json.encode(summary))
        db.execute("INSERT INTO wiki_summaries VALUES (?, ?, ?, ?, ?, ?)", row)
        _set_claims(memory, episode_id, episode.start, [mention.claim for mention in summary.mentions])
        urls.append(summary.url)
    else:
        _set_claims(memory, episode_id, 0, [])
    return [row[0] for url in urls if url for row in db.execute("SELECT id FROM wiki_summaries WHERE url = ?", (url,))]


def _update_registry(memory: Memory) -> None:
    before, now = registry.load(memory), identifying.work_out(memory)
    changed = {group for group in before.keys() | now.keys() if before.get(group) != now.get(group)}
    registry.replace(memory, changed, [now[group] for group in changed & now.keys()])
    for group in changed & now.keys():
        old, new = before.get(group), now[group]
        if not old or (old.keys, old.slug, old.title) != (new.keys, new.slug, new.title):  # links to it have changed
            _GROUPS.mark(memory.db, claims.sources(memory, new.folder, new.keys))
    employers = {one.company for one in (*before.values(), *now.values()) if one.group in changed and one.company}
    _touch(memory, changed | employers | {person.group for person in now.values() if person.company in changed})


def _assign_groups(memory: Memory, episode_id: str) -> set[str]:
    """Returns the groups whose pages may have changed."""
    db = memory.db
    touched = {
        group for (group,) in db.execute("DELETE FROM wiki_groups WHERE id = ? RETURNING group_id", (episode_id,))
    }
    row = db.execute("SELECT * FROM wiki_summaries WHERE id = ?", (episode_id,)).fetchone()
    newer_copy = "SELECT 1 FROM wiki_summaries WHERE url = ? AND (start, id) > (?, ?)"
    if row and not (row["url"] and db.execute(newer_copy, (row["url"], row["start"], episode_id)).fetchone()):
        summary = msgspec.json.decode(row["json"], type=EpisodeSummary)
        met = list(filter(None, (registry.named(memory, m.claim.folder, m.claim.key) for m in summary.mentions)))
        digest = fingerprint(row["json"], *(entity.path + entity.title for entity in met))
        places = {row["home"], *(entity.group for entity in met)}
        rows = [(group, row["start"], episode_id, summary.day[:4], digest) for group in places]
        db.executemany("INSERT INTO wiki_groups VALUES (?, ?, ?, ?, ?)", rows)
        touched |= places
    employer = "SELECT company FROM wiki_entities WHERE group_id = ? AND company != ''"  # its page shows their roles
    return touched | {company for group in touched for (company,) in db.execute(employer, (group,))}


def drop_removed_reviews(memory: Memory) -> None:
    """Removes the groups that no longer exist from `TO_REVIEW`, since their keys name people and projects."""
    existing = set(groups.names(memory))
    for dirty in TO_REVIEW.oldest(memory.db):
        if dirty.key not in existing:
            TO_REVIEW.finish(memory.db, dirty)
