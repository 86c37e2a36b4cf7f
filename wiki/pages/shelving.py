"""Keeps cards and shelves in step with the catalog, in three stages: make the cards, work out who is who, shelve.

A stage begins only when those before it have nothing left. So however long the backlog, each card is made once, and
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
from wiki.jobs import SHELF_PAGES
from wiki.pages import cards, project_names, shelves, stale
from wiki.pages.cards import Card
from wiki.people import claims, identifying, registry

_CARDS, _PEOPLE, _SHELVES = range(3)
_BATCH = 500
_FACTS_ON_A_CARD = ("account", "article", "inherited", "named", "segment")
_EDITS_OF_WHO_IS_WHO = ("identity", "note", "erasure")


def take_in(memory: Memory, changes: list[Change]) -> None:
    """Notes the work that these changes make."""
    episodes = {change.key for change in changes if change.area == "episode"}
    facts = {tuple(change.key.split("/", 1)) for change in changes if change.area == "fact"}
    drawn = "SELECT type, subject FROM fact_inputs JOIN facts USING (path) WHERE episode = ?"
    facts.update(tuple(row) for episode in episodes for row in memory.db.execute(drawn, (episode,)))

    def subjects(*types: str) -> set[str]:
        return {subject for type_, subject in facts if type_ in types}

    _add_work(memory, _CARDS, episodes | subjects(*_FACTS_ON_A_CARD))
    for subject in subjects("heirloom"):
        page = answers.heirloom(memory, subject)
        _set_claims(memory, subject, 0, claims.of_page(page.path, page.meta) if page else [])
    if any(change.area == "edit" and change.key in _EDITS_OF_WHO_IS_WHO for change in changes):
        _add_work(memory, _PEOPLE, [""])
    if about := subjects("overview"):
        _touch(memory, [shelf for shelf in shelves.names(memory) if fingerprint(shelf) in about])
    if about := subjects("orgcheck", "heirloom"):
        everyone = registry.load(memory).values()
        _touch(memory, [e.shelf for e in everyone if about.intersection(e.check_subjects + e.heirloom_subjects)])


def advance(memory: Memory) -> bool:
    """Does one batch of the earliest stage that has work. False if none has."""
    db = memory.db
    if not db.execute("SELECT 1 FROM wiki_work").fetchone():
        return False
    with database.transaction(db):
        (stage,) = db.execute("SELECT min(stage) FROM wiki_work").fetchone()
        ids = [row[0] for row in db.execute("SELECT id FROM wiki_work WHERE stage = ? LIMIT ?", (stage, _BATCH))]
        db.executemany("DELETE FROM wiki_work WHERE stage = ? AND id = ?", [(stage, one) for one in ids])
        if stage == _CARDS:
            _add_work(memory, _SHELVES, [*ids, *(copy for one in ids for copy in _make_card(memory, one))])
        elif stage == _PEOPLE:
            _update_registry(memory)
        else:
            _touch(memory, touched := {shelf for one in ids for shelf in _shelve(memory, one)})
            if any(shelf.startswith("projects/") for shelf in touched):
                project_names.update(memory)
    return True


def _add_work(memory: Memory, stage: int, ids: Iterable[str]) -> None:
    memory.db.executemany("INSERT OR IGNORE INTO wiki_work VALUES (?, ?)", [(stage, one) for one in ids])


def _touch(memory: Memory, touched: Collection[str]) -> None:
    stale.mark(memory, SHELF_PAGES, touched)
    memory.db.executemany("INSERT OR IGNORE INTO wiki_review VALUES (?)", [(shelf,) for shelf in touched])


def _set_claims(memory: Memory, source: str, start: float, made: list[claims.Claim]) -> None:
    if claims.replace(memory, source, start, made):
        _add_work(memory, _PEOPLE, [""])


def _home(episode: Episode, card: Card) -> str:
    if episode.kind == "session":
        return f"projects/{episode.project or 'default'}"
    return "references" if episode.kind == "web" else f"{episode.kind}/{card.day[:7].replace('-', '')}"


def _make_card(memory: Memory, episode_id: str) -> list[str]:
    """Returns the ids of all copies of a web page, since only the newest is shelved."""
    db, episode = memory.db, memory.episodes.get(episode_id)
    urls = [url for (url,) in db.execute("DELETE FROM wiki_cards WHERE id = ? RETURNING url", (episode_id,))]
    if episode and episode.kind in WIKI_FOLDERS and not episode.staged and episode.status not in RETIRED:
        card = cards.make(memory, episode)
        is_public = episode.kind not in memory.settings.private_kinds
        unread = is_public and not card.read and episode.kind != "session" and episode.host == memory.host
        row = (episode.id, _home(episode, card), episode.start, card.url, unread, msgspec.json.encode(card))
        db.execute("INSERT INTO wiki_cards VALUES (?, ?, ?, ?, ?, ?)", row)
        _set_claims(memory, episode_id, episode.start, [mention.claim for mention in card.mentions])
        urls.append(card.url)
    else:
        _set_claims(memory, episode_id, 0, [])
    return [row[0] for url in urls if url for row in db.execute("SELECT id FROM wiki_cards WHERE url = ?", (url,))]


def _update_registry(memory: Memory) -> None:
    before, now = registry.load(memory), identifying.work_out(memory)
    changed = {shelf for shelf in before.keys() | now.keys() if before.get(shelf) != now.get(shelf)}
    registry.replace(memory, changed, [now[shelf] for shelf in changed & now.keys()])
    for shelf in changed & now.keys():
        old, new = before.get(shelf), now[shelf]
        if not old or (old.keys, old.slug, old.title) != (new.keys, new.slug, new.title):  # links to it have changed
            _add_work(memory, _SHELVES, claims.sources(memory, new.folder, new.keys))
    employers = {one.company for one in (*before.values(), *now.values()) if one.shelf in changed and one.company}
    _touch(memory, changed | employers | {person.shelf for person in now.values() if person.company in changed})


def _shelve(memory: Memory, episode_id: str) -> set[str]:
    """Returns the shelves whose pages may have changed."""
    db = memory.db
    touched = {shelf for (shelf,) in db.execute("DELETE FROM wiki_shelves WHERE id = ? RETURNING shelf", (episode_id,))}
    row = db.execute("SELECT * FROM wiki_cards WHERE id = ?", (episode_id,)).fetchone()
    newer_copy = "SELECT 1 FROM wiki_cards WHERE url = ? AND (start, id) > (?, ?)"
    if row and not (row["url"] and db.execute(newer_copy, (row["url"], row["start"], episode_id)).fetchone()):
        card = msgspec.json.decode(row["json"], type=Card)
        met = list(filter(None, (registry.named(memory, m.claim.folder, m.claim.key) for m in card.mentions)))
        digest = fingerprint(row["json"], *(entity.path + entity.title for entity in met))
        places = {row["home"], *(entity.shelf for entity in met)}
        rows = [(shelf, row["start"], episode_id, card.day[:4], digest) for shelf in places]
        db.executemany("INSERT INTO wiki_shelves VALUES (?, ?, ?, ?, ?)", rows)
        touched |= places
    employer = "SELECT company FROM wiki_entities WHERE shelf = ? AND company != ''"  # its page shows their roles
    return touched | {company for shelf in touched for (company,) in db.execute(employer, (shelf,))}


def drop_removed_reviews(memory: Memory) -> None:
    memory.db.execute("DELETE FROM wiki_review WHERE shelf NOT IN (SELECT shelf FROM wiki_shelves)")
