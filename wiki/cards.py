"""A card is all that the pages say of one episode, whether a model, a predecessor or nobody has read it."""

import re

import msgspec
from msgspec.structs import replace

from lib import clock, facts, segments
from lib.episode import Episode
from lib.memory import Memory
from lib.people import key
from lib.text import clip, one_line
from wiki import answers
from wiki.answers import Account, Inherited, Org, Person
from wiki.people import names
from wiki.people.registry import Claim

KINDS = ("session", "minutes", "diary", "web")
MOST_ITEMS = 40
_LINE_CHARACTERS = 500


class Mention(msgspec.Struct, frozen=True):
    claim: Claim
    context: str = ""
    role: str = ""


class Card(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str
    kind: str
    path: str
    day: str
    time: str
    title: str
    summary: str = ""
    read: bool = False
    details: dict[str, list[str]] = {}
    decisions: list[tuple[str, str]] = []
    threads: list[str] = []
    theme: str = ""
    url: str = ""
    mood: str = ""
    tags: list[str] = []
    participants: list[str] = []
    mentions: list[Mention] = []
    inherited: list[Inherited] = []


def _short(text: str) -> str:
    return clip(one_line(text), _LINE_CHARACTERS)


def _plain(text: str) -> str:
    """The words of some Markdown."""
    text = re.sub(r"!?(?<!\\)\[([^\[\]]*)\]\([^()]*\)", r"\1", text[:4000])
    return _short(re.sub(r"(?m)^\s*(?:[-*+>] +)+|\*\*|\\(?=[^\w\s])", "", text))


def _opening(body: str) -> str:
    prose = body.partition("Markdown Content:")[2] or body
    lines = [line for line in prose[:4000].split("\n") if re.search(r"\w", line) and not line.startswith(("#", ">"))]
    return clip(" / ".join(filter(None, map(_plain, lines[:4]))), 200)


def make(memory: Memory, episode: Episode) -> Card:
    when = clock.local(episode.start, memory.zone)
    found = facts.about(memory.db, Inherited, episode.id, published=True).values()
    card = Card(
        id=episode.id,
        kind=episode.kind,
        path=episode.path,
        day=f"{when:%Y-%m-%d}",
        time=f"{when:%H:%M}",
        title=_short(episode.title),
        tags=episode.items("tags")[:MOST_ITEMS],
        inherited=sorted((f.answer for f in found if answers.holds(memory, f, episode.id)), key=lambda i: i.text),
    )
    if episode.kind == "session":
        _add_session(memory, episode, card)
        return card
    answer = answers.reading(memory, episode)
    card.read = answer is not None
    card.summary = _short(answer.summary) if answer else ""
    if episode.kind == "web":
        themes = [answer.theme if answer else "", *(line.name for line in card.inherited), *card.tags]
        card.url, card.theme = episode.text("source_url"), clip(one_line(next(filter(None, themes), "")), 60)
    else:
        _add_account(episode, answer or Account((), ()), card)
    if not card.summary and not card.details:
        card.summary = _opening(episode.body)
    if episode.kind in memory.settings.private_kinds:
        card.mentions = []
    return card


def _add_session(memory: Memory, episode: Episode, card: Card) -> None:
    sections = [part.partition("\n")[::2] for part in re.split(r"(?m)^## ", episode.body)[1:]]
    card.summary = _plain(sections[0][1].strip().partition("\n\n")[0]) if sections else _opening(episode.body)
    card.read = not episode.is_digest
    if parts := segments.of(memory.db, episode):
        decided = ((_short(d.what), _short(d.reason)) for part in parts for d in part.summary.decisions)
        card.decisions = [decision for decision in dict.fromkeys(decided) if decision[0]]
        return
    for heading, text in sections:
        bullets = [bullet.partition("\n") for bullet in re.split(r"(?m)^[-*] ", text)[1:]]
        if heading.startswith(("判断", "Decisions")):
            for what, _, below in bullets:
                reason = re.search(r"(?:理由|Reason)\**[:：](.*)", below)
                card.decisions.append((_plain(what), _plain(reason[1]) if reason else ""))
        elif heading.startswith(("残課題", "Open threads", "遗留问题")) and not card.inherited:
            card.threads = [_plain(what) for what, _, _ in bullets]


def _add_account(episode: Episode, answer: Account, card: Card) -> None:
    card.mood, card.participants = episode.text("mood"), episode.items("participants")
    if not episode.text("title"):
        card.title = clip(one_line(answer.title), 80) or card.title
    for field in ("points", "decisions", "actions", "feelings"):
        if lines := [line for line in dict.fromkeys(map(_short, getattr(answer, field))) if line]:
            card.details[field] = lines[:MOST_ITEMS]
    named: list[Person | Org] = [*answer.people, *answer.orgs]
    mentions = list(filter(None, map(_mention, named)))
    for line in card.inherited:
        if line.folder in ("people", "orgs"):
            mentions.append(Mention(Claim(line.folder, line.name, slug=line.name)))
    spelled = {(m.claim.folder, key(n, m.claim.folder)) for m in mentions for n in (m.claim.name, *m.claim.aliases)}
    unread: list[Person | Org] = [Person(name) for name in card.participants if ("people", key(name)) not in spelled]
    employers = dict.fromkeys(m.claim.company for m in mentions)
    unread += [Org(name) for name in employers if ("orgs", key(name, "orgs")) not in spelled]
    mentions += filter(None, map(_mention, unread))
    for at, mention in enumerate(mentions):  # an employer given by its alias is the organisation named here
        employer = key(mention.claim.company, "orgs")
        for org in (m.claim for m in mentions if m.claim.folder == "orgs"):
            if employer in (key(alias, "orgs") for alias in org.aliases):
                mentions[at] = replace(mention, claim=replace(mention.claim, company=org.name))
    card.mentions = mentions


def _mention(item: Person | Org) -> Mention | None:
    folder = "people" if isinstance(item, Person) else "orgs"
    if not (name := names.tidy(item.name, folder)):
        return None
    aliases = tuple(sorted({names.tidy(alias, folder) for alias in item.aliases[:MOST_ITEMS]} - {"", name}))
    context = names.without_contacts(_short(item.context))
    if isinstance(item, Org):
        return Mention(Claim(folder, name, aliases, category=item.category), context)
    claim = Claim(folder, name, aliases, names.tidy(item.company, "orgs"), is_self=item.is_self)
    return Mention(claim, context, names.without_contacts(clip(item.role, 120)))
