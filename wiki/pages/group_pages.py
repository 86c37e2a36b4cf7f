"""Generates a group's page, and the archive pages to which its older lines move. A key is a group."""

import itertools
from collections.abc import Iterator
from sqlite3 import Row

from lib.catalog.changes import Change
from lib.dates import clock
from lib.memory import Memory
from lib.text import fingerprint
from wiki import knowledge
from wiki.knowledge import statements
from wiki.pages import grouping, groups, project_page
from wiki.pages.entries import Entries
from wiki.pages.page import PageSpec, words
from wiki.people import profile, registry

SHOWN = {
    "projects": project_page.RECENT_SESSIONS,
    "references": 50,
    "minutes": 100,
    "diary": 100,
    "people": 30,
    "orgs": 30,
}
ARCHIVE_ENTRIES = 100


def keys(memory: Memory, changes: list[Change]) -> list[str]:
    grouping.take_in(memory, changes)  # which hashes groups as it gets to them
    is_ruled = any((change.area, change.key) == ("edit", "ruling") for change in changes)
    judged = statements.projects_judged(memory, changes)
    projects = groups.names(memory, "projects/") if is_ruled else [f"projects/{name}" for name in judged if name]
    meetings = statements.with_owners(memory) if is_ruled or judged else []  # an action item may have been closed
    owners = {group for one in meetings for group in groups.of_episode(memory, one) if group.startswith("people/")}
    return [*projects, *sorted(owners)]


def pages(memory: Memory, group: str) -> Iterator[PageSpec]:
    folder, _, name = group.partition("/")
    query = "SELECT id, year, digest, start FROM wiki_groups WHERE group_id = ? ORDER BY start, id"
    rows, entity = memory.db.execute(query, (group,)).fetchall(), registry.get(memory, group)
    if not rows and not entity:
        return
    items = knowledge.items(memory, name, published=True) if folder == "projects" else []
    if entity:
        page = profile.page(memory, entity, [row["id"] for row in rows])
    elif folder == "projects":
        page = project_page.page(memory, name, items, rows)
    elif folder == "references":
        page = PageSpec("wiki/references.md", words(memory)["references"], "references")
    else:
        page = _month(memory, folder, name)
    entries, summaries = Entries(memory, group, page.path, items), groups.newest(memory, group, SHOWN[folder])
    archives, overview = list(_archives(entries, page, rows[: -SHOWN[folder]])), groups.overview(memory, group)
    page = page._replace(
        values={**page.values, "summaries": summaries, "e": entries, "archives": archives[::-1], "overview": overview},
        meta={**page.meta, **_meta(memory, rows)},
        episodes={*page.episodes, *(summary.id for summary in summaries), *(overview.inputs if overview else ())},
    )
    if not entity:
        counted = words(memory)["count"][folder][len(rows) != 1].format(len(rows))
        listed = f"{counted} · {summaries[0].day}" if folder == "projects" else counted
        page = page._replace(meta={**page.meta, "source_count": len(rows)}, listed=listed, order=rows[-1]["start"])
    yield from archives
    yield page


def _meta(memory: Memory, rows: list[Row]) -> dict[str, object]:
    """Returns the front matter. Its time is the newest episode's, so that every machine writes the same."""
    return {"status": "active", **({"updated_at": clock.local(rows[-1]["start"], memory.zone)} if rows else {})}


def _month(memory: Memory, kind: str, name: str) -> PageSpec:
    say, year, month = words(memory), name[:4], name[4:]
    spelled = say["months"].split()[int(month) - 1]
    title = say["month_title"].format(kind=say["index_parts"][kind], year=year, month=spelled)
    return PageSpec(f"wiki/{kind}/{name}.md", title, "month", meta={"month": f"{year}-{month}"})


def _archives(entries: Entries, home: PageSpec, rows: list[Row]) -> Iterator[PageSpec]:
    """Yields the archive pages. Each year's are filled oldest first, so a new episode changes only the last."""
    memory, folder = entries.memory, home.path.removeprefix("wiki/").removesuffix(".md")
    for year, group in itertools.groupby(rows, lambda row: row["year"]):
        lines = list(group)
        for number, at in enumerate(range(0, len(lines), ARCHIVE_ENTRIES), 1):
            part, label = lines[at : at + ARCHIVE_ENTRIES], year if number == 1 else f"{year}-{number}"
            path, ids = f"wiki/archive/{folder}/{label}.md", [row["id"] for row in reversed(part)]
            title, archived = words(memory)["archive_title"].format(title=home.title, part=label), entries.on(path)
            stamp = fingerprint(title, "".join(row["digest"] for row in part), *archived.reversals_of(ids))
            summaries = (groups.summary(memory, episode_id) for episode_id in ids)  # read only if the stamp has changed
            values = {"home": home, "summaries": summaries, "e": archived}
            yield PageSpec(path, title, "archive", values, _meta(memory, part), stamp=stamp)
