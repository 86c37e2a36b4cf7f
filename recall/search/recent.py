"""The latest episodes, by when they ended."""

import time
from collections.abc import Collection

from lib.catalog.episodes import SQL_AUTOMATED, SQL_CURRENT, sql_labelled
from lib.database import as_json
from lib.formats.episode import RETIRED, Episode
from lib.memory import Memory
from lib.privacy.stored import without_secrets
from lib.store.freshness import freshen
from recall import projects
from recall.search.filters import scope_names


def recent(
    memory: Memory, kinds: Collection[str] = (), project: str | None = None, days: float | None = None, top: int = 10
) -> list[Episode]:
    """Returns the latest episodes that the asker may see, without automated runs.

    A resumed session counts from its last turn.
    """
    freshen(memory)
    query = f"""SELECT path FROM {SQL_CURRENT} e
                WHERE status NOT IN (SELECT value FROM json_each(:retired)) AND {memory.visible.sql_allows()}
                AND path NOT IN {SQL_AUTOMATED}
                AND end >= :since AND (:projects = '[]' OR project IN (SELECT value FROM json_each(:projects)))
                AND (:kinds = '[]' OR kind IN (SELECT value FROM json_each(:kinds))
                     OR kind = 'entry' AND path IN ({sql_labelled("type").replace("?", ":kinds")}))
                ORDER BY end DESC, path DESC LIMIT :top"""
    lists = {
        "retired": RETIRED,
        "projects": [projects.resolve(memory, project)] if project else [],
        "kinds": scope_names(memory, kinds),
    }
    values = {name: as_json(items) for name, items in lists.items()}
    since = -1e18 if days is None else time.time() - days * 86400
    rows = memory.db.execute(query, {**values, "since": since, "top": top}).fetchall()
    return [without_secrets(episode) for (path,) in rows if (episode := memory.visible.at(path))]
