"""Who is meant by a name. The wiki keeps the tables that say which spellings are one person."""

import re
import unicodedata
from functools import lru_cache

import msgspec

from lib.memory import Memory
from lib.text import fold, nfc, one_line

_HONORIFIC = re.compile(
    r"^(?:Mrs?|Ms|Dr|Prof)\.? "
    r"|(?<=.)\s*(?:さん|ちゃん|くん|さま|先生|女士|老师|様|氏|殿|-san)$"
    r"|(?<=..)君$"
)
_LEGAL_FORM = re.compile(
    r"株式会社|有限会社|合同会社|[(（][株有][)）]|㈱|(?:股份)?有限(?:责任)?公司"
    r"|,? (?:Co\.?,? )?(?:Inc|Ltd|LLC|GmbH|Corp)\.?$"
)


def bare(name: str, folder: str = "people") -> str:
    """Without an honorific or, among `orgs`, a legal form."""
    return (_HONORIFIC if folder == "people" else _LEGAL_FORM).sub("", one_line(nfc(name))).strip()


@lru_cache(maxsize=4096)
def key(name: str, folder: str = "people") -> str:
    """What two spellings of one name have in common."""
    return "".join(c for c in fold(bare(name, folder)) if unicodedata.category(c)[0] in "LNM")


def _entry(memory: Memory, name: str) -> tuple[str, list[str], list[str]]:
    """The page's group, the spellings that are this person's alone, and its slug."""
    if memory.db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'wiki_entities'").fetchone():
        rows = memory.db.execute("SELECT group_id, json FROM wiki_entities WHERE group_id LIKE 'people/%'")
        known, wanted = {group: msgspec.json.decode(data) for group, data in rows}, key(name)
        found = [group for group, entity in known.items() if wanted in entity["keys"]]
        found = found or [group for group, entity in known.items() if wanted in map(key, entity["aliases"])]
        if len(found) == 1:
            entity = known.pop(found[0])
            others = [key(text) for other in known.values() for text in (other["title"], *other["aliases"])]
            own = [alias for alias in entity["aliases"] if not any(key(alias) in other for other in others)]
            return found[0], [entity["title"], *own], [entity["slug"]]
    return "", [], []


def names_of(memory: Memory, name: str) -> set[str]:
    """Every spelling of this person, except short forms that could mean someone else."""
    return {name, *_entry(memory, name)[1]}


def pages_of(memory: Memory, name: str) -> set[str]:
    return {f"wiki/people/{slug}.md" for slug in _entry(memory, name)[2]}


def episodes_of(memory: Memory, name: str) -> set[str]:
    """The ids of the episodes, private ones too, that are on this person's page or name them as a participant."""
    group, names, _ = _entry(memory, name)
    keys = set(map(key, [name, *names])) - {""}
    spellings = [value for value in memory.episodes.label_values("person") if key(value) in keys]
    ids = {e.id for value in spellings for e in memory.episodes.find(labels={"person": value}, retired=True)}
    if group:
        ids.update(row[0] for row in memory.db.execute("SELECT id FROM wiki_groups WHERE group_id = ?", (group,)))
    return ids
