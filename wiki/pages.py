"""A shelf's page, and the archive pages to which its older lines move."""

import itertools
import posixpath
from collections.abc import Iterator
from functools import partial
from typing import Any

from lib import clock, knowledge
from lib.catalog.changes import Change
from lib.memory import Memory
from lib.text import fingerprint
from wiki import notes, overviews, project_names, shelves
from wiki.entries import Entries
from wiki.page import HERE, Page, fill, words
from wiki.people import profile, registry

SHOWN = {"projects": 10, "references": 50, "minutes": 100, "diary": 100, "people": 30, "orgs": 30}
ARCHIVE_ENTRIES = 100
DECIDING_SESSIONS = 30
MOST_THREADS = 40


def keys(memory: Memory, changes: list[Change]) -> set[str]:
    touched = shelves.follow(memory, changes)
    memory.db.executemany("INSERT OR IGNORE INTO wiki_review VALUES (?)", [(shelf,) for shelf in touched])
    if any((change.area, change.key) == ("edit", "ruling") for change in changes):  # a thread may have been closed
        touched.update(row[0] for row in memory.db.execute("SELECT key FROM wiki_pages WHERE key GLOB 'projects/*'"))
    if any(shelf.startswith("projects/") for shelf in touched):
        touched |= project_names.misplaced(memory, "wiki/projects")
    return touched


def pages(memory: Memory, key: str) -> Iterator[Page]:
    folder, _, name = key.partition("/")
    query = "SELECT id, year, digest, start FROM wiki_shelves WHERE shelf = ? ORDER BY start, id"
    rows, entity = memory.db.execute(query, (key,)).fetchall(), registry.get(memory, key)
    if not rows and not entity:
        return
    say = words(memory.settings.language)
    stem = f"projects/{project_names.of(memory, name)}" if folder == "projects" else key
    path, title = (entity.path, entity.title) if entity else (f"wiki/{stem}.md", _title(say, folder, name))
    entries = Entries(memory, key, path)
    archives = list(_archives(entries, title, rows[: -SHOWN[folder]]))
    ids = [row[0] for row in reversed(rows[-SHOWN[folder] :])]
    cards = [shelves.card(memory, episode_id) for episode_id in ids]
    values: dict[str, Any] = {"say": say, "title": title, "cards": cards, "e": entries, "archives": archives[::-1]}
    values["overview"] = overviews.shown(memory, key)
    page = Page(path, title, "", _meta(memory, rows), ids)
    if entity:
        page = profile.describe(memory, entity, page, values, [row[0] for row in rows])
    else:
        listed = say["count"][folder][len(rows) != 1].format(len(rows))
        page = page._replace(meta={**page.meta, "source_count": len(rows)}, listed=listed, order=rows[-1]["start"])
    if folder == "projects":
        values |= _project(memory, name, key)
        page = page._replace(
            meta={"title": say["project_title"].format(name), "project": name, **page.meta},
            listed=f"{page.listed} · {cards[0].day}",
            adopts=[notes.address(f"wiki/projects/{project_names.suffixed(name)}.md")],
        )
    elif folder in ("minutes", "diary"):
        page = page._replace(meta={"month": f"{name[:4]}-{name[4:]}", **page.meta})
    template = {"people": "profile", "orgs": "profile", "minutes": "month", "diary": "month"}.get(folder, folder)
    drawn = {*ids, *(values["overview"].inputs if values["overview"] else ())}
    yield from archives
    yield page._replace(body=fill(HERE / f"templates/{template}.md.j2", path, **values), episodes=drawn)


def _meta(memory: Memory, rows: list[Any]) -> dict[str, object]:
    """A page is as new as its newest episode, so that every machine writes the same time."""
    return {"status": "active", **({"updated_at": clock.local(rows[-1]["start"], memory.zone)} if rows else {})}


def _title(say: dict[str, Any], folder: str, name: str) -> str:
    if folder == "projects":
        return name
    if folder == "references":
        return str(say["references"])
    month = say["months"].split()[int(name[4:]) - 1]
    return str(say["month_title"].format(kind=say["index_parts"][folder], year=name[:4], month=month))


def _project(memory: Memory, project: str, shelf: str) -> dict[str, Any]:
    recent = [shelves.card(memory, episode_id) for episode_id in shelves.newest(memory, shelf, DECIDING_SESSIONS)]
    known = knowledge.items(memory, project, published=True)
    items = [item for item in known if item.kind == "thread" and item.status == "active"]
    threads = []
    for item in sorted(items, key=lambda item: (-item.updated, item.id)):
        if source := next((e for e in map(memory.public.get, item.sources) if e and not e.staged), None):
            threads.append((item.text, source.path))
        if len(threads) == MOST_THREADS:
            break
    threads += [(text, card.path) for card in recent[: SHOWN["projects"]] for text in card.threads]
    return {"deciding": recent, "threads": threads, "more_threads": max(0, len(items) - MOST_THREADS)}


def _archives(entries: Entries, title: str, rows: list[Any]) -> Iterator[Page]:
    """Filled from the oldest line of each year, so that a new episode changes only the last of them."""
    say, folder = words(entries.memory.settings.language), entries.path.removeprefix("wiki/").removesuffix(".md")
    for year, group in itertools.groupby(rows, lambda row: row[1]):
        lines = list(group)
        for number, at in enumerate(range(0, len(lines), ARCHIVE_ENTRIES), 1):
            part = lines[at : at + ARCHIVE_ENTRIES]
            label = year if number == 1 else f"{year}-{number}"
            path = posixpath.join("wiki/archive", folder, f"{label}.md")
            name = say["archive_title"].format(title=title, part=label)
            stamp = fingerprint(name, "".join(row[2] for row in part))
            body = partial(_archive, entries, path, name, title, [row[0] for row in reversed(part)])
            yield Page(path, name, body, _meta(entries.memory, part), stamp=stamp)


def _archive(home: Entries, path: str, title: str, home_title: str, ids: list[str]) -> str:
    memory = home.memory
    values = {"say": words(memory.settings.language), "title": title, "home": home.path, "home_title": home_title}
    cards = [shelves.card(memory, episode_id) for episode_id in ids]
    return fill(HERE / "templates/archive.md.j2", path, cards=cards, e=Entries(memory, home.shelf, path), **values)
