"""Finds the people and organisations that an episode is about."""

from collections import Counter

import msgspec
from msgspec.structs import replace

from lib.formats.episode import Episode
from lib.text import clip, fold, slug
from wiki.extraction.answers import Extraction, Named, Org, Person
from wiki.people import names
from wiki.people.claims import Claim
from wiki.people.lookup import bare, key

_MOST_ALIASES = 40


class Mention(msgspec.Struct, frozen=True):
    claim: Claim
    context: str = ""
    role: str = ""


def of(episode: Episode, answer: Extraction, added: list[Named], known: list[Claim]) -> list[Mention]:
    mentions = list(filter(None, map(_mention, _believed(episode, answer))))
    for named in added:
        if (item := named.person or named.org) and (mention := _mention(item)):
            slug_, claim = slug(named.slug, "unnamed", lower=False, limit=200), mention.claim
            mentions.append(replace(mention, claim=replace(claim, slug=slug_, aliases=(*claim.aliases, claim.name))))
    mentions += map(Mention, known)
    spelled = {(m.claim.folder, key(n, m.claim.folder)) for m in mentions for n in (m.claim.name, *m.claim.aliases)}
    unread: list[Person | Org] = [
        Person(name) for name in episode.items("participants") if ("people", key(name)) not in spelled
    ]
    # An employer that is neither listed as an organisation nor in the record gets no page from this episode.
    employers = [name for name in dict.fromkeys(m.claim.company for m in mentions) if name]
    text = names.searchable(episode) if employers else ""
    unread += [Org(n) for n in employers if ("orgs", key(n, "orgs")) not in spelled and fold(bare(n, "orgs")) in text]
    mentions += filter(None, map(_mention, unread))
    for at, mention in enumerate(mentions):  # an employer given by its alias is the organisation named here
        employer = key(mention.claim.company, "orgs")
        for org in (m.claim for m in mentions if m.claim.folder == "orgs"):
            if employer in (key(alias, "orgs") for alias in org.aliases):
                mentions[at] = replace(mention, claim=replace(mention.claim, company=org.name))
    return mentions


def _believed(episode: Episode, answer: Extraction) -> list[Person | Org]:
    """Without the aliases that the model gave to several and the record gives to nobody."""
    items: list[Person | Org] = [*answer.people, *answer.orgs]
    given = Counter(alias for item in items for alias in set(item.aliases))
    text = names.searchable(episode) if given.total() > len(given) else ""
    return [replace(i, aliases=tuple(a for a in i.aliases if given[a] == 1 or fold(a) in text)) for i in items]


def _mention(item: Person | Org) -> Mention | None:
    folder = "people" if isinstance(item, Person) else "orgs"
    if not (name := names.tidy(item.name, folder)):
        return None
    aliases = tuple(sorted({names.tidy(alias, folder) for alias in item.aliases[:_MOST_ALIASES]} - {"", name}))
    context = names.without_contacts(clip(item.context, 500))
    if isinstance(item, Org):
        return Mention(Claim(folder, name, aliases, category=item.category), context)
    claim = Claim(folder, name, aliases, names.tidy(item.company, "orgs"), is_self=item.is_self)
    return Mention(claim, context, names.without_contacts(clip(item.role, 120)))
