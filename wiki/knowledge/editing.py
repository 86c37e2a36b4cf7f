"""The user's changes to knowledge.

Words that the user adds are saved as an episode, so they are shared, kept private and forgotten as any other is.
"""

import time
from datetime import datetime

from lib.errors import BadInput
from lib.formats import layout
from lib.formats.kinds import KNOWLEDGE_NOTE
from lib.formats.segments import item_id
from lib.memory import Memory
from lib.placeholders import is_placeholder
from lib.privacy.redaction import redact
from lib.store import saving
from lib.text import clean, clip, one_line
from wiki.knowledge.folding import Action, Item, Kind, Override, by_id, items
from wiki.knowledge.stating import NO_PROJECT, PLAYBOOK

MAX_CHARACTERS = 2000


def override(memory: Memory, item: Item, action: Action) -> Item:
    """Pins, retires, resolves or restores an item, and returns it as it now is."""
    if action == "resolve" and item.kind != "thread":
        raise BadInput(f"Item {item.id} is a {item.kind}, and only a thread can be resolved; use --retire.")
    saving.hand_over(memory, saving.save_edit(memory, Override(action, item.id, tuple(item.sources))).path)
    return by_id(items(memory, item.project))[item.id]


def add(memory: Memory, project: str, kind: Kind, text: str) -> Item:
    if kind == "thread" and project == PLAYBOOK:
        raise BadInput("A thread belongs to a project; name one with --project.")
    return _save(memory, project, kind, _checked(memory, text), {})


def correct(memory: Memory, item: Item, text: str) -> Item:
    """Replaces an item with one in the user's words. The new one takes over its pin, owner and due date."""
    words = _checked(memory, text)
    if item_id(item.kind, words) in (item.id, *item.aliases):
        raise BadInput(f"Item {item.id} says that already; give other words.")
    details = {"replaces": item.id, "topic": item.topic, "owner": item.owner, "due": item.due}
    corrected = _save(memory, item.project, item.kind, words, details)
    if not item.pinned:
        return corrected
    override(memory, item, "unpin")
    return override(memory, corrected, "pin")


def _checked(memory: Memory, text: str) -> str:
    for kind in ("session", KNOWLEDGE_NOTE):
        if not memory.public.allows(kind):
            raise BadInput(f"Nothing was saved, as it would stay hidden while `{kind}` is among private_kinds.")
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"An item holds at most {MAX_CHARACTERS:,} characters; shorten it, or add it in parts.")
    words = one_line(redact(clean(text)))
    if is_placeholder(words):
        raise BadInput("The item says nothing; give its words with --add or --text.")
    return words


def _save(memory: Memory, project: str, kind: Kind, text: str, details: dict[str, str]) -> Item:
    episode_id, now = layout.new_id(), datetime.fromtimestamp(time.time(), memory.zone)
    place = {"scope": "global"} if project == PLAYBOOK else {} if project == NO_PROJECT else {"project": project}
    meta = {
        "kind": KNOWLEDGE_NOTE,
        "id": episode_id,
        "title": clip(text, 80),
        "occurred_at": now.isoformat(),  # with its fraction, so that notes of one second keep their order
        "status": "active",
        "item_kind": kind,
        **place,
        **{key: value for key, value in details.items() if value},
    }
    path = layout.record_path(KNOWLEDGE_NOTE, now, f"{kind} {episode_id[6:]}", episode_id)
    saving.save_episode(memory, path, meta, text + "\n")
    saving.hand_over(memory, path)
    item = by_id(items(memory, project))[item_id(kind, text)]
    return item if item.status == "active" else override(memory, item, "restore")
