"""Looks up page groups: the episodes of one project, month, person or organisation, or all web pages."""

import msgspec

from lib.formats import facts
from lib.memory import Memory
from lib.text import fingerprint
from wiki.extraction.answers import Overview
from wiki.pages.episode_summaries import EpisodeSummary

# It steps from group to group, where DISTINCT would read every summary's row.
_NAMES = """
WITH RECURSIVE found (name) AS (
    SELECT min(group_id) FROM wiki_groups WHERE group_id >= ?1 UNION ALL
    SELECT (SELECT min(group_id) FROM wiki_groups WHERE group_id > name) FROM found WHERE name GLOB ?1 || '*'
)
SELECT name FROM found WHERE name GLOB ?1 || '*'
ORDER BY (SELECT min(start) FROM wiki_groups WHERE group_id = name), name"""


def names(memory: Memory, prefix: str = "") -> list[str]:
    """Returns the groups' names, oldest first, such as `projects/shop`, `minutes/202604` and `references`."""
    return [name for (name,) in memory.db.execute(_NAMES, (prefix,))]


def summary(memory: Memory, episode_id: str) -> EpisodeSummary:
    (data,) = memory.db.execute("SELECT json FROM wiki_summaries WHERE id = ?", (episode_id,)).fetchone()
    return msgspec.json.decode(data, type=EpisodeSummary)


def newest(memory: Memory, group: str, limit: int) -> list[EpisodeSummary]:
    query = "SELECT id FROM wiki_groups WHERE group_id = ? ORDER BY start DESC, id DESC LIMIT ?"
    return [summary(memory, episode_id) for (episode_id,) in memory.db.execute(query, (group, limit)).fetchall()]


def oldest_ids(memory: Memory, group: str, limit: int) -> list[str]:
    query = "SELECT id FROM wiki_groups WHERE group_id = ? ORDER BY start, id LIMIT ?"
    return [episode_id for (episode_id,) in memory.db.execute(query, (group, limit))]


def overview(memory: Memory, group: str, *, published: bool = True) -> facts.Fact[Overview] | None:
    """Returns the newest overview whose episodes are all public and still in the group."""
    for fact in reversed(facts.about(memory.db, Overview, fingerprint(group), published=published).values()):
        if memory.public.has_all(fact.inputs) and all(group in of_episode(memory, one) for one in fact.inputs):
            return fact
    return None


def of_episode(memory: Memory, episode_id: str) -> set[str]:
    """Returns the groups that an episode is in."""
    return {group for (group,) in memory.db.execute("SELECT group_id FROM wiki_groups WHERE id = ?", (episode_id,))}
