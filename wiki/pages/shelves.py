"""Looks cards up. There is a shelf for each project, month, person and organisation, and one for the references."""

import msgspec

from lib.memory import Memory
from wiki.pages.cards import Card

# It steps from shelf to shelf, where DISTINCT would read every card's row.
_NAMES = """
WITH RECURSIVE found (name) AS (
    SELECT min(shelf) FROM wiki_shelves WHERE shelf >= ?1 UNION ALL
    SELECT (SELECT min(shelf) FROM wiki_shelves WHERE shelf > name) FROM found WHERE name GLOB ?1 || '*'
)
SELECT name FROM found WHERE name GLOB ?1 || '*'
ORDER BY (SELECT min(start) FROM wiki_shelves WHERE shelf = name), name"""


def names(memory: Memory, prefix: str = "") -> list[str]:
    """Such as `projects/shop`, `minutes/202604` and `references`; the oldest shelf first."""
    return [name for (name,) in memory.db.execute(_NAMES, (prefix,))]


def card(memory: Memory, episode_id: str) -> Card:
    (data,) = memory.db.execute("SELECT json FROM wiki_cards WHERE id = ?", (episode_id,)).fetchone()
    return msgspec.json.decode(data, type=Card)


def newest(memory: Memory, shelf: str, limit: int) -> list[Card]:
    query = "SELECT id FROM wiki_shelves WHERE shelf = ? ORDER BY start DESC, id DESC LIMIT ?"
    return [card(memory, episode_id) for (episode_id,) in memory.db.execute(query, (shelf, limit)).fetchall()]


def oldest_ids(memory: Memory, shelf: str, limit: int) -> list[str]:
    query = "SELECT id FROM wiki_shelves WHERE shelf = ? ORDER BY start, id LIMIT ?"
    return [episode_id for (episode_id,) in memory.db.execute(query, (shelf, limit))]
