"""Sorts episodes into page groups, in three stages: summarize each, work out who is who, assign the groups.

A stage begins only when those before it have nothing left. So however long the backlog, each summary is made once, and
the registry of people is worked out once.
"""

from collections.abc import Collection, Iterable

import msgspec

from lib import database
from lib.catalog.changes import Change
from lib.formats.episode import RETIRED, Episode
from lib.formats.kinds import WIKI_FOLDERS
from lib.memory import Memory
from lib.text import fingerprint
from wiki.extraction import answers
from wiki.jobs import GROUP_PAGES
from wiki.pages import episode_summaries, groups, project_names, stale
from wiki.pages.episode_summaries import EpisodeSummary
from wiki.people import claims, identifying, registry

_SUMMARIES, _PEOPLE, _GROUPS = range(3)
_BATCH = 500
_FACTS_ON_A_SUMMARY = ("account", "article", "inherited", "named", "segment")
_EDITS_OF_WHO_IS_WHO = ("identity", "note", "erasure")


def take_in(memory: Memory, changes: list[Change]) -> None:
    """Notes the work that these changes make."""
    episodes = {change.key for change in changes if change.area == "episode"}
    facts = {tuple(change.key.split("/", 1)) for change in changes if change.area == "fact"}
    drawn = "SELECT type, subject FROM fact_inputs JOIN facts USING (path) WHERE episode = ?"
    facts.update(tuple(row) for episode in episodes for row in memory.db.execute(drawn, (episode,)))

    def subjects(*types: str) -> set[str]:
        return {subject for type_, subject in facts if type_ in types}

    _add_work(memory, _SUMMARIES, episodes | subjects(*_FACTS_ON_A_SUMMARY))
    for subject in subjects("heirloom"):
        page = answers.heirloom(memory, subject)
        _set_claims(memory, subject, 0, claims.of_page(page.path, page.meta) if page else [])
    if any(change.area == "edit" and change.key in _EDITS_OF_WHO_IS_WHO for change in changes):
        _add_work(memory, _PEOPLE, [""])
    if about := subjects("overview"):
        _touch(memory, [group for group in groups.names(memory) if fingerprint(group) in about])
    if about := subjects("orgcheck", "heirloom"):
        everyone = registry.load(memory).values()
        _touch(memory, [e.group for e in everyone if about.intersection(e.check_subjects + e.heirloom_subjects)])


def advance(memory: Memory) -> bool:
    """Does one batch of the earliest stage that has work. False if none has."""
    db = memory.db
    if not db.execute("SELECT 1 FROM wiki_work").fetchone():
        return False
    with database.transaction(db):
        (stage,) = db.execute("SELECT min(stage) FROM wiki_work").fetchone()
        ids = [row[0] for row in db.execute("SELECT id FROM wiki_work WHERE stage = ? LIMIT ?", (stage, _BATCH))]
        db.executemany("DELETE FROM wiki_work WHERE stage = ? AND id = ?", [(stage, one) for one in ids])
        if stage == _SUMMARIES:
            _add_work(memory, _GROUPS, [*ids, *(copy for one in ids for copy in _make_summary(memory, one))])
        elif stage == _PEOPLE:
            _update_registry(memory)
        else:
            _touch(memory, touched := {group for one in ids for group in _assign_groups(memory, one)})
            if any(group.startswith("projects/") for group in touched):
                project_names.update(memory)
    return True


def _add_work(memory: Memory, stage: int, ids: Iterable[str]) -> None:
    memory.db.executemany("INSERT OR IGNORE INTO wiki_work VALUES (?, ?)", [(stage, one) for one in ids])


def _touch(memory: Memory, touched: Collection[str]) -> None:
    stale.mark(memory, GROUP_PAGES, touched)
    memory.db.executemany("INSERT OR IGNORE INTO wiki_review VALUES (?)", [(group,) for group in touched])


def _set_claims(memory: Memory, source: str, start: float, made: list[claims.Claim]) -> None:
    if claims.replace(memory, source, start, made):
        _add_work(memory, _PEOPLE, [""])


def _home(episode: Episode, summary: EpisodeSummary) -> str:
    if episode.kind == "session":
        return f"projects/{episode.project or 'default'}"
    return "references" if episode.kind == "web" else f"{episode.kind}/{summary.day[:7].replace('-', '')}"


def _make_summary(memory: Memory, episode_id: str) -> list[str]:
    """Returns the ids of all copies of a web page, since only the newest is grouped."""
    db, episode = memory.db, memory.episodes.get(episode_id)
    urls = [url for (url,) in db.execute("DELETE FROM wiki_summaries WHERE id = ? RETURNING url", (episode_id,))]
    if episode and episode.kind in WIKI_FOLDERS and not episode.staged and episode.status not in RETIRED:
        summary = episode_summaries.make(memory, episode)
        is_public = episode.kind not in memory.settings.private_kinds
        unread = is_public and not summary.read and episode.kind != "session" and episode.host == memory.host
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
            _add_work(memory, _GROUPS, claims.sources(memory, new.folder, new.keys))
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
    memory.db.execute("DELETE FROM wiki_review WHERE group_id NOT IN (SELECT group_id FROM wiki_groups)")
