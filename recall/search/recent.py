"""The latest episodes, by when they ended."""

import time
from collections.abc import Collection

from lib.formats.episode import RETIRED, Episode
from lib.memory import Memory
from lib.store.freshness import freshen
from recall import projects
from recall.search.filters import scope_names
from recall.search.tables import as_json


def recent(
    memory: Memory, kinds: Collection[str] = (), project: str | None = None, days: float | None = None, top: int = 10
) -> list[Episode]:
    """What the asker may see, newest first. A resumed session counts from its last turn."""
    freshen(memory)
    query = """SELECT path FROM episodes
               WHERE current AND status NOT IN (SELECT value FROM json_each(:retired)) AND end >= :since
               AND kind NOT IN (SELECT value FROM json_each(:hidden))
               AND (:projects = '[]' OR project IN (SELECT value FROM json_each(:projects)))
               AND (:kinds = '[]' OR kind IN (SELECT value FROM json_each(:kinds)) OR kind = 'entry' AND path IN (
                   SELECT path FROM labels WHERE name = 'type' AND value IN (SELECT value FROM json_each(:kinds))))
               ORDER BY end DESC, path DESC LIMIT :top"""
    lists = {
        "retired": RETIRED,
        "hidden": memory.visible.hidden,
        "projects": [projects.resolve(memory, project)] if project else [],
        "kinds": scope_names(memory, kinds),
    }
    values = {name: as_json(items) for name, items in lists.items()}
    since = -1e18 if days is None else time.time() - days * 86400
    rows = memory.db.execute(query, {**values, "since": since, "top": top}).fetchall()
    return [episode for (path,) in rows if (episode := memory.visible.at(path))]
