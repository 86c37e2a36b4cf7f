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
from wiki.pages import grouping, groups, knowledge_pages, project_names
from wiki.pages.entries import Entries
from wiki.pages.page import PageSpec, words
from wiki.people import profile, registry
from wiki.user_edits import notes

SHOWN = {"projects": 10, "references": 50, "minutes": 100, "diary": 100, "people": 30, "orgs": 30}
ARCHIVE_ENTRIES = 100
DECIDING_SESSIONS = 30
MOST_THREADS = 40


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
        page = _project(memory, name, items)
    elif folder == "references":
        page = PageSpec("wiki/references.md", words(memory)["references"], "references")
    else:
        page = _month(memory, folder, name)
    entries, summaries = Entries(memory, group, page.path, items), groups.newest(memory, group, SHOWN[folder])
    archives, overview = list(_archives(entries, page, rows[: -SHOWN[folder]])), groups.overview(memory, group)
    page = page._replace(
        values={**page.values, "summaries": summaries, "e": entries, "archives": archives[::-1], "overview": overview},
        meta={**page.meta, **_meta(memory, rows)},
        episodes={*(summary.id for summary in summaries), *(overview.inputs if overview else ())},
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


def _project(memory: Memory, project: str, items: list[knowledge.Item]) -> PageSpec:
    still_open = [item for item in items if item.kind == "thread" and item.is_current]
    citable = [item for item in still_open if groups.of_episode(memory, item.sources[0])]  # the user's notes are not
    newest = sorted(citable, key=lambda item: (-item.updated, item.id))[:MOST_THREADS]
    deciding = groups.newest(memory, f"projects/{project}", DECIDING_SESSIONS)
    threads = [(item.label, groups.summary(memory, item.sources[0])) for item in newest]
    threads += [(text, summary) for summary in deciding[: SHOWN["projects"]] for text in summary.threads]
    values = {"deciding": deciding, "threads": threads, "more_threads": len(still_open) - len(newest)}
    return PageSpec(
        f"wiki/projects/{project_names.of(memory, project)}.md",
        project,
        "project",
        values | {"knowledge": knowledge_pages.path_of(memory, project) if items else ""},
        meta={"title": words(memory)["project_title"].format(project), "project": project},
        adopts=[notes.address(f"wiki/projects/{project_names.suffixed(project)}.md")],
    )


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
