"""Looks an organisation up on the web, once. The model is given its name and category, and nothing else."""

import time

from lib import model
from lib.formats import facts
from lib.memory import Memory
from lib.model.call import ModelFailure
from lib.store import saving
from lib.text import fingerprint
from lib.work.queue import Job
from wiki.extraction.answers import OrgCheck
from wiki.jobs import VERIFY
from wiki.pages import groups
from wiki.pages.page import prompt
from wiki.people import profile, registry
from wiki.people.registry import Entity


def is_possible(memory: Memory) -> bool:
    return model.backend_for(memory, "wiki") == "codex"


def is_checked(memory: Memory, org: Entity) -> bool:
    saved = facts.about(memory.db, OrgCheck, fingerprint(org.group)).values()
    return any(memory.public.has_all(f.inputs, retired=True) for f in saved) or bool(
        profile.web_check(memory, org)[0]["web_checked_at"]
    )


def _is_due(memory: Memory, org: Entity) -> bool:
    """Returns whether this machine should check an organisation. Names from private kinds never come here."""
    latest = next((memory.public.get(summary.id) for summary in groups.newest(memory, org.group, 1)), None)
    ours = bool(latest and latest.host == memory.host)
    return ours and memory.config.verify_orgs and is_possible(memory) and not is_checked(memory, org)


def plan(memory: Memory, group: str) -> None:
    org = registry.get(memory, group) if group.startswith("orgs/") else None
    if org and not memory.queue.get(VERIFY, fingerprint(group)) and _is_due(memory, org):
        memory.queue.put(VERIFY, fingerprint(group))


def run(memory: Memory, job: Job) -> None:
    for group, org in registry.load(memory).items():
        if fingerprint(group) == job.key and _is_due(memory, org):
            save(memory, org, search(memory, org))


def search(memory: Memory, org: Entity) -> OrgCheck:
    text = f"name: {org.title}\ncategory: {org.category}"
    return model.ask(memory, "wiki", prompt(memory, "org_check"), text, OrgCheck, web_search=True)


def save(memory: Memory, org: Entity, check: OrgCheck) -> None:
    """Stores a check. Its input is the first episode to name the organisation, so both are forgotten together."""
    inputs = {e.id: e.fingerprint for e in map(memory.public.get, groups.oldest_ids(memory, org.group, 1)) if e}
    saving.save_fact(memory, fingerprint(org.group), fingerprint(org.title, str(time.time())), inputs, check)


def check_now(memory: Memory, org: Entity, *, keep: bool) -> str:
    """Returns the outcome's name. On an error nothing changes."""
    try:
        check = search(memory, org)
    except ModelFailure as failure:
        from lib.output import warn  # the worker does without the command line's libraries

        warn(str(failure))
        return "error"
    if keep:
        save(memory, org, check)
    return "verified" if profile.is_verified(check) else "not_found"
