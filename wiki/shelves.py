"""Sorts cards onto shelves, one for each project, month, person and organisation, and one for the references."""

from collections.abc import Iterable
from typing import Any

import msgspec

from lib import facts
from lib.catalog.changes import Change
from lib.episode import RETIRED, Episode, items_of, text_of
from lib.memory import Memory
from lib.text import fingerprint
from wiki import answers, cards
from wiki.answers import Heirloom
from wiki.cards import Card
from wiki.people import names, registry
from wiki.people.registry import Claim

_ABOUT_AN_EPISODE = ("account", "article", "inherited", "named", "segment")
_ABOUT_WHO_IS_WHO = ("identity", "note", "erasure")


def card(memory: Memory, episode_id: str) -> Card:
    (data,) = memory.db.execute("SELECT json FROM wiki_cards WHERE id = ?", (episode_id,)).fetchone()
    return msgspec.json.decode(data, type=Card)


def newest(memory: Memory, shelf: str, limit: int = -1) -> list[str]:
    query = "SELECT id FROM wiki_shelves WHERE shelf = ? ORDER BY start DESC, id DESC LIMIT ?"
    return [row[0] for row in memory.db.execute(query, (shelf, limit))]


def heirloom(memory: Memory, subject: str) -> Heirloom | None:
    found = facts.about(memory.db, Heirloom, subject, published=True).values()
    return next((fact.answer for fact in reversed(found) if answers.holds(memory, fact)), None)


def follow(memory: Memory, changes: list[Change]) -> set[str]:
    """Returns the shelves whose pages may have changed."""
    db = memory.db
    subjects = {tuple(change.key.split("/", 1)) for change in changes if change.area == "fact"}
    ids = {change.key for change in changes if change.area == "episode"}
    drawn = "SELECT type, subject FROM fact_inputs JOIN facts USING (path) WHERE episode = ?"
    subjects.update(tuple(row) for episode in ids for row in db.execute(drawn, (episode,)))
    ids.update(subject for kind, subject in subjects if kind in _ABOUT_AN_EPISODE)
    touched: set[str] = set()
    for episode_id in list(ids):
        ids.update(_make_card(memory, episode_id))
    for kind, subject in subjects:
        if kind == "heirloom":
            _claim_heirloom(memory, subject)
    if ids or subjects or any(change.area == "edit" and change.key in _ABOUT_WHO_IS_WHO for change in changes):
        moved, touched = _update_registry(memory)
        ids |= moved
    for episode_id in ids:
        touched |= _shelve(memory, episode_id)
    if about := {subject for kind, subject in subjects if kind in ("overview", "orgcheck", "heirloom")}:
        every = [shelf for (shelf,) in db.execute("SELECT DISTINCT shelf FROM wiki_shelves")]
        touched.update(shelf for shelf in every if fingerprint(shelf) in about)
        if any(kind != "overview" and subject in about for kind, subject in subjects):
            touched.update(registry.load(memory))
    return touched


def _home(episode: Episode, made: Card) -> str:
    if episode.kind == "session":
        return f"projects/{episode.project or 'default'}"
    return "references" if episode.kind == "web" else f"{episode.kind}/{made.day[:7].replace('-', '')}"


def _make_card(memory: Memory, episode_id: str) -> list[str]:
    """Returns the other copies of a web page, since only the newest is shelved."""
    db, episode = memory.db, memory.episodes.get(episode_id)
    urls = [row[0] for row in db.execute("DELETE FROM wiki_cards WHERE id = ? RETURNING url", (episode_id,))]
    db.execute("DELETE FROM wiki_claims WHERE source = ?", (episode_id,))
    if episode and episode.kind in cards.KINDS and not episode.staged and episode.status not in RETIRED:
        made = cards.make(memory, episode)
        public = episode.kind not in memory.settings.private_kinds
        unread = public and not made.read and episode.kind != "session" and episode.host == memory.host
        row = (episode.id, _home(episode, made), episode.start, episode.host, made.url, unread)
        db.execute("INSERT INTO wiki_cards VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, msgspec.json.encode(made)))
        _claim(memory, episode.id, episode.start, (mention.claim for mention in made.mentions))
        urls.append(made.url)
    return [row[0] for url in urls if url for row in db.execute("SELECT id FROM wiki_cards WHERE url = ?", (url,))]


def _claim(memory: Memory, source: str, start: float, claims: Iterable[Claim]) -> None:
    rows = [(msgspec.json.encode(claim), start, source, claim.folder, claim.key) for claim in claims if claim.key]
    memory.db.executemany("INSERT OR IGNORE INTO wiki_claims VALUES (?, ?, ?, ?, ?)", rows)


def _claim_heirloom(memory: Memory, subject: str) -> None:
    memory.db.execute("DELETE FROM wiki_claims WHERE source = ?", (subject,))
    page = heirloom(memory, subject)
    if page and page.path.startswith(("wiki/people/", "wiki/orgs/")):
        claim_page(memory, subject, page.path, page.meta)


def claim_page(memory: Memory, source: str, path: str, meta: dict[str, Any]) -> Claim:
    """Enters whom a predecessor's page is about."""
    _, folder, stem = path.removesuffix(".md").split("/", 2)
    aliases = tuple(filter(None, map(names.without_contacts, items_of(meta, "aliases"))))
    traits = text_of(meta, "company"), text_of(meta, "category"), text_of(meta, "is_self").lower() == "true"
    _claim(memory, source, 0, [claim := Claim(folder, text_of(meta, "title") or stem, aliases, *traits, stem)])
    return claim


def _update_registry(memory: Memory) -> tuple[set[str], set[str]]:
    """Returns the episodes whose names now lead elsewhere, and the shelves of whoever changed."""
    db, before, now = memory.db, registry.load(memory), registry.work_out(memory)
    changed = {shelf for shelf in before.keys() | now.keys() if before.get(shelf) != now.get(shelf)}
    for shelf in changed:
        db.execute("DELETE FROM wiki_entities WHERE shelf = ?", (shelf,))
        db.execute("DELETE FROM wiki_names WHERE shelf = ?", (shelf,))
    moved: set[str] = set()
    touched = set(changed)
    citing = "SELECT source FROM wiki_claims WHERE folder = ? AND key = ?"
    for shelf in changed:
        old, new = before.get(shelf), now.get(shelf)
        touched.update(entity.company for entity in (old, new) if entity and entity.company)
        touched.update(person.shelf for person in now.values() if person.company == shelf)
        if new:
            db.execute("INSERT INTO wiki_entities VALUES (?, ?, ?)", (shelf, new.company, msgspec.json.encode(new)))
            db.executemany("INSERT INTO wiki_names VALUES (?, ?, ?)", [(new.folder, k, shelf) for k in new.keys])
            if not old or (old.keys, old.slug, old.title) != (new.keys, new.slug, new.title):
                moved.update(row[0] for name in new.keys for row in db.execute(citing, (new.folder, name)))
    return moved, touched


def _shelve(memory: Memory, episode_id: str) -> set[str]:
    db = memory.db
    before = set(map(tuple, db.execute("DELETE FROM wiki_shelves WHERE id = ? RETURNING shelf, digest", (episode_id,))))
    now = set()
    row = db.execute("SELECT * FROM wiki_cards WHERE id = ?", (episode_id,)).fetchone()
    newer = "SELECT 1 FROM wiki_cards WHERE url = ?1 AND (start, id) > (?2, ?3)"
    if row and not (row["url"] and db.execute(newer, (row["url"], row["start"], episode_id)).fetchone()):
        made = msgspec.json.decode(row["json"], type=Card)
        met = list(filter(None, (registry.named(memory, m.claim.folder, m.claim.key) for m in made.mentions)))
        digest = fingerprint(row["json"], *(entity.path + entity.title for entity in met))
        now = {(shelf, digest) for shelf in (row["home"], *(entity.shelf for entity in met))}
        rows = [(shelf, row["start"], episode_id, made.day[:4], digest) for shelf, _ in now]
        db.executemany("INSERT INTO wiki_shelves VALUES (?, ?, ?, ?, ?)", rows)
    touched = {shelf for shelf, _ in before ^ now}
    employer = "SELECT company FROM wiki_entities WHERE shelf = ? AND company != ''"  # its page shows their roles
    return touched | {company for shelf in touched for (company,) in db.execute(employer, (shelf,))}
