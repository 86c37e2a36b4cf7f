"""Collects what a project's page says: what it is, its commands, and what was learned, decided and left open."""

from sqlite3 import Row

from lib.dates import clock
from lib.formats.episode import NO_PROJECT
from lib.memory import Memory
from wiki import knowledge, usual_commands
from wiki.knowledge.outline import interleaved
from wiki.pages import groups, knowledge_pages, project_names
from wiki.pages.page import PageSpec, dated_link, words
from wiki.user_edits import notes

RECENT_SESSIONS = 10
DECIDING_SESSIONS = 30
MOST_THREADS = 40
MOST_LESSONS = 12
_DESCRIBING_SESSIONS = 200


def page(memory: Memory, project: str, items: list[knowledge.Item], rows: list[Row]) -> PageSpec:
    """`rows` has the id and start of each of the project's sessions, oldest first."""
    still_open = [item for item in items if item.kind == "thread" and item.is_current]
    newest = sorted(still_open, key=lambda item: (-item.updated, item.id))[:MOST_THREADS]
    deciding = groups.newest(memory, f"projects/{project}", DECIDING_SESSIONS)
    threads = [(item.label, item.sources[0]) for item in newest]
    threads += [(text, summary.id) for summary in deciding[:RECENT_SESSIONS] for text in summary.threads]
    learned = [item for item in items if item.status == "active" and item.kind not in ("thread", "decision")]
    lessons = interleaved(learned)[:MOST_LESSONS]
    commands = usual_commands.of(memory.episodes, project, published=True)
    about = _about(memory, project, rows)
    path = f"wiki/projects/{project_names.of(memory, project)}.md"
    values = {
        "cite": lambda episode_id: f"({dated_link(memory, episode_id, path)})",
        "about": about,
        "sessions": len(rows),
        "days": " – ".join(dict.fromkeys(clock.day(row["start"], memory.zone) for row in (rows[0], rows[-1]))),
        "commands": commands,
        "lessons": lessons,
        "deciding": deciding,
        "is_unread": not items and not any(summary.read for summary in deciding),
        "threads": threads,
        "more_threads": len(still_open) - len(newest),
        "knowledge": knowledge_pages.path_of(memory, project) if items else "",
    }
    cited = [*(one.sources[-1] for one in commands), *(one.sources[-1] for one in lessons), *about[1:]]
    return PageSpec(
        path,
        project,
        "project",
        values,
        meta={"title": words(memory)["project_title"].format(project), "project": project},
        episodes={*cited, *(source for _, source in threads)},
        adopts=[notes.address(f"wiki/projects/{project_names.suffixed(project)}.md")],
    )


def _about(memory: Memory, project: str, rows: list[Row]) -> tuple[str, ...]:
    """Returns the project's description of itself and the session that read it, or nothing.

    It is the longest of the last few, since a README says more than an agent's instructions.
    """
    ids = [row["id"] for row in rows[-_DESCRIBING_SESSIONS:]] if project != NO_PROJECT else []
    found = [row for row in memory.episodes.fields("meta.about", "id", ids=ids, order="-end") if row[0]]
    return max(found[:3], key=lambda row: len(row[0]), default=())
