"""The part of the registry that a model is shown with an episode, and what its answer took from there."""

import msgspec
from msgspec.structs import replace

from lib.formats.episode import Episode
from lib.memory import Memory
from lib.text import clip, fold
from wiki.extraction.answers import Extraction
from wiki.pages import groups
from wiki.people import names, registry
from wiki.people.lookup import key
from wiki.people.registry import Entity

MOST_KNOWN = 16
_MOST_SOURCES = 50


def relevant(memory: Memory, episode: Episode) -> list[Entity]:
    """Those whom the text may mean, then their employers' other people, who may appear in another script."""
    text = names.searchable(episode)[:100_000]
    others = """SELECT group_id, count(*) FROM wiki_groups
                WHERE group_id >= 'orgs/' AND group_id < 'projects/' AND id != ? GROUP BY group_id"""
    counts = dict(map(tuple, memory.db.execute(others, (episode.id,))))
    # Shown a participant's own spelling as known, the model would copy that and never find the earlier page.
    here = groups.of_episode(memory, episode.id)
    everyone = {s: entity for s, entity in registry.load(memory).items() if s in counts or s not in here}

    def score(entity: Entity) -> int:
        spellings = [entity.title, *entity.aliases]
        whole = {key(name, entity.folder) for name in spellings}
        parts = {fold(part) for name in spellings for part in (name.split() if name.isascii() else [name[:2]])}
        named = any(name and name in text for name in whole)
        return 8 * entity.is_self + 4 * named + 2 * any(len(part) > 1 and part in text for part in parts)

    scores = {group: score(entity) for group, entity in everyone.items()}
    scores = {group: points + bool(scores.get(everyone[group].company)) for group, points in scores.items()}
    ranked = sorted(scores, key=lambda group: (-scores[group], -counts.get(group, 0), group))
    return [everyone[group] for at, group in enumerate(ranked[:MOST_KNOWN]) if scores[group] or at < MOST_KNOWN // 2]


def describe(memory: Memory, known: list[Entity]) -> list[str]:
    lines = ["Known"] if known else []
    for entity in known:
        company = registry.get(memory, entity.company)
        about = [
            "organisation" if entity.folder == "orgs" else "the writer" if entity.is_self else "",
            f"of {company.title}" if company else "",
            f"also {', '.join(entity.aliases[:4])}" if entity.aliases else "",
        ]
        lines.append(clip("; ".join(filter(None, [f"- {entity.title}", *about])), 200))
    return lines


def with_participants(episode: Episode, answer: Extraction, known: list[Entity]) -> Extraction:
    """Where the model answered with a fuller or a known name and left out the alias, finds the participant it meant."""
    text, people = names.searchable(episode), list(answer.people)
    listed = {key(name) for person in people for name in (person.name, *person.aliases)}
    familiar = {key(name) for entity in known for name in (entity.title, *entity.aliases)}
    left = [name for name in episode.items("participants") if key(name) not in listed and names.tidy(name, "people")]
    unexplained = []
    for name in left:
        if len(fits := [at for at, person in enumerate(people) if names.is_short_for(name, person.name)]) == 1:
            people[fits[0]] = replace(people[fits[0]], aliases=(*people[fits[0]].aliases, name))
        elif not fits:
            unexplained.append(name)
    absent = [at for at, p in enumerate(people) if not any(fold(name) in text for name in (p.name, *p.aliases))]
    if len(unexplained) == len(absent) == 1:
        name, person = unexplained[0], people[absent[0]]
        if key(person.name) in familiar and names.is_latin(name) != names.is_latin(person.name):
            people[absent[0]] = replace(person, aliases=(*person.aliases, name))
    return replace(answer, people=tuple(people))


def name_sources(memory: Memory, episode: Episode, answer: Extraction, known: list[Entity]) -> dict[str, str]:
    """Returns the episodes that gave the known names which the model used. The answer is forgotten with them."""
    text, said, found = names.searchable(episode), fold(msgspec.json.encode(answer).decode()), {}
    for entity in known:
        spellings = {fold(name) for name in (entity.title, *entity.aliases)}
        for name in [name for name in spellings if name in said and name not in text]:
            oldest = groups.oldest_ids(memory, entity.group, _MOST_SOURCES)
            sources = [source for source in map(memory.public.get, oldest) if source and source.id != episode.id]
            if origin := next((s for s in sources if name in names.searchable(s)), next(iter(sources), None)):
                found[origin.id] = origin.fingerprint
    return found
