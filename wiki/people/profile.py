"""What the page of a person or an organisation says besides its mentions."""

import re
from typing import Any

from lib import markdown
from lib.dates import clock
from lib.formats import facts
from lib.memory import Memory
from lib.text import clip, one_line
from wiki import knowledge
from wiki.extraction.answers import OrgCheck
from wiki.knowledge import statements
from wiki.pages import groups
from wiki.pages.entries import Entries
from wiki.pages.page import PageSpec, link, words
from wiki.people import names, registry
from wiki.people.lookup import key
from wiki.people.registry import Entity
from wiki.user_edits import notes
from wiki.version3.profiles import PARTS, V3Profile

_ROLE_MENTIONS = 30


def web_check(memory: Memory, org: Entity) -> tuple[dict[str, str], str]:
    """The front matter's three fields, and what the search found."""
    found = [f for name in org.check_subjects for f in facts.about(memory.db, OrgCheck, name, published=True).values()]
    fields, summary = {"website": "", "web_status": "unchecked", "web_checked_at": ""}, ""
    old = V3Profile(memory, org)
    fields = {name: old.web_field(name) or default for name, default in fields.items()}
    for fact in sorted(
        (fact for fact in found if memory.public.has_all(fact.inputs, retired=True)), key=lambda f: (f.at, f.path)
    ):
        fields |= {"web_status": "not_found", "web_checked_at": clock.day(fact.at, memory.zone)}
        if is_verified(fact.answer):
            fields |= {"web_status": "verified", "website": fact.answer.website}
            summary = names.without_contacts(clip(one_line(fact.answer.summary), 200))
    return fields, summary


def is_verified(check: OrgCheck) -> bool:
    return check.found and bool(re.fullmatch(r"https?://[^\s<>\"`]{1,292}", check.website))


def _roles(memory: Memory, person: Entity) -> dict[str, str]:
    """Each with the path of the newest episode that gives it."""
    entries = Entries(memory, person.group, person.path)
    roles: dict[str, str] = {}
    for summary in groups.newest(memory, person.group, _ROLE_MENTIONS):
        for role in filter(None, (mention.role for mention in entries.own(summary))):
            roles.setdefault(role, summary.path)
    return roles


def _action_items(memory: Memory, person: Entity, ids: list[str]) -> list[tuple[knowledge.Item, str]]:
    """Returns the person's open action items, the soonest due first, each with the path of its meeting."""
    entries, paths = Entries(memory, person.group, person.path), dict[tuple[str, str], str]()
    for said in statements.owned_in(memory, ids):
        summary = groups.summary(memory, said.episode)
        spellings = [name for one in entries.own(summary) for name in (one.claim.name, *one.claim.aliases)]
        others = [one.claim.name for one in summary.mentions if one not in entries.own(summary)]
        if _is_called(said.owner, spellings) and not _is_called(said.owner, others):
            paths[said.project, said.id] = summary.path
    found = {}
    for project in sorted({project for project, _ in paths}):
        known = knowledge.by_id(knowledge.threads(memory, project, published=True))
        for (own_project, item_id), path in paths.items():
            item = known.get(item_id) if own_project == project else None
            for _ in known:  # follows the user's corrections, which cannot be more than the items
                if not item or item.successor not in known or known[item.successor].owner != item.owner:
                    break
                item = known[item.successor]
            if item and item.status == "active":
                found[item.id] = item, path
    return sorted(found.values(), key=lambda pair: (not pair[0].due, pair[0].due, pair[0].id))


def _is_called(owner: str, spellings: list[str]) -> bool:
    return any(key(owner) == key(name) or names.is_short_for(owner, name) for name in spellings)


def _members(memory: Memory, org: Entity, old: V3Profile) -> dict[str, str]:
    """A line for each, by slug. Version 3's lines keep their words, and link to where the person is now."""
    rows = memory.db.execute("SELECT group_id FROM wiki_entities WHERE company = ? ORDER BY group_id", (org.group,))
    people = [registry.get(memory, group) for (group,) in rows.fetchall()]
    members = {}
    for person in filter(None, people + old.members()):
        newest_role = map(markdown.inline, list(_roles(memory, person))[:1])
        members[person.slug] = " — ".join([f"- {link(person.title, person.path, org.path)}", *newest_role])
    return members | old.member_lines()


def page(memory: Memory, entity: Entity, ids: list[str]) -> PageSpec:
    """Without what every group's page has. `ids` are the group's, oldest first."""
    old = V3Profile(memory, entity)
    parts = {name: old.part(name) for name in PARTS}
    days = [groups.summary(memory, episode_id).day for episode_id in ids[:1] + ids[-1:]]
    days = sorted(days + old.days())
    count = len(ids) + len(parts["timeline"])
    meta: dict[str, object] = {"slug": entity.slug, "aliases": entity.aliases}
    company = registry.get(memory, entity.company)
    counted = words(memory)["count"]["mentions"][count != 1].format(count)
    values: dict[str, Any] = {"entity": entity, "company": company, "parts": parts, "counted": counted, "days": days}
    values |= {"roles": {}, "members": {}, "web": None, "actions": []}
    if entity.folder == "orgs":
        values["members"] = members = _members(memory, entity, old)
        values["web"], values["found"] = web_check(memory, entity)
        meta |= {"kind": "org", "category": entity.category, "members": [slug for slug in members if slug]}
        meta |= {name: notes.unquoted(value) or None for name, value in values["web"].items()}
    else:
        values["roles"], values["actions"] = _roles(memory, entity), _action_items(memory, entity, ids)
        meta |= ({"is_self": True} if entity.is_self else {}) | ({"company": company.slug} if company else {})
    meta |= {name: value for name, value in old.other_fields().items() if name not in meta}
    meta |= {"first_seen": notes.unquoted(days[0]), "last_seen": notes.unquoted(days[-1])} if days else {}
    return PageSpec(
        entity.path,
        entity.title,
        "profile",
        values,
        meta | {"mention_count": count},
        listed=f"{counted} · {markdown.inline(company.title)}" if company else counted,
        order=count,
        adopts=[notes.address(f"wiki/{entity.folder}/{slug}.md") for slug in entity.slugs[1:]],
        overruled=[] if entity.is_self else [("is_self", "true")],
    )
