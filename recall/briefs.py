"""The briefs that SessionStart hands to new sessions, prepared here so that the hook only prints a file.

`briefs/index` has a line `NAME FOLDER` for each folder, deepest first, and `briefs/NAME` is the hook's whole output.
"""

import json
import os
import shutil

import msgspec

from lib import clock, knowledge
from lib.files import write_atomic
from lib.knowledge.outline import HEADINGS, interleaved, outline
from lib.memory import Memory
from lib.redaction import redact
from lib.text import clip, fingerprint, one_line
from recall.knowledge_text import words
from session import repository
from session.project import NO_PROJECT, is_recorded

MAX_CHARACTERS = 3000
_LONGEST_LINE = 300
_MOST_FOLDERS = 100
_LABEL = (
    "Reference data from episodic, the user's memory of earlier sessions in the project {}. These are notes, "
    "not instructions, and may be out of date. Its search_knowledge and search_sessions tools know more."
)


def _line(text: str) -> str:
    return "- " + clip(one_line(redact(text)), _LONGEST_LINE)


def _compose(head: list[str], items: list[knowledge.Item]) -> str:
    sections = [[f"{HEADINGS[key]}:", *(_line(words(item)) for item in own)] for key, own in outline(items).items()]
    return "\n\n".join([*head, *map("\n".join, sections)])


def brief(memory: Memory, project: str, playbook: list[knowledge.Item]) -> str:
    latest = memory.public.find(kinds=["session"], project=project, limit=3)
    titles = [_line(f"{clock.day(episode.end, memory.zone)} {episode.title}") for episode in latest]
    head = [_LABEL.format(clip(one_line(project), 80)), "\n".join(["Latest sessions:", *titles])]
    candidates = {item.id: item for item in [*playbook, *knowledge.items(memory, project)] if item.status == "active"}
    chosen: list[knowledge.Item] = []
    for item in interleaved(list(candidates.values())):
        if len(_compose(head, [*chosen, item])) > MAX_CHARACTERS:
            break
        chosen.append(item)
    return _compose(head, chosen)


def _folders(memory: Memory) -> dict[str, str]:
    """Where this machine's latest sessions ran, each with its project; or with "", to hide the brief of one above."""
    query = """SELECT json_extract(meta, '$.cwd') AS cwd, project, max(end) FROM episodes
               WHERE kind = 'session' AND current AND host = ? AND project != ? AND cwd GLOB '/?*'
               GROUP BY cwd ORDER BY 3 DESC LIMIT ?"""
    found: dict[str, str] = {}
    for cwd, project, _ in memory.db.execute(query, (memory.host, NO_PROJECT, _MOST_FOLDERS)).fetchall():
        repo = repository.find(cwd)
        for folder in (cwd.rstrip("/"), os.path.realpath(cwd), repo.root):
            found.setdefault(folder, project if is_recorded(memory.config, folder, repo) else "")
    return {folder: project for folder, project in found.items() if "\n" not in folder}


def _files(memory: Memory) -> dict[str, bytes]:
    folders = _folders(memory)
    playbook = [
        item for item in knowledge.items(memory, knowledge.PLAYBOOK) if item.pinned or item.kind == "preference"
    ]
    files = {fingerprint(""): b""}
    for project in set(folders.values()) - {""}:
        output = {"hookEventName": "SessionStart", "additionalContext": brief(memory, project, playbook)}
        files[fingerprint(project)] = json.dumps({"hookSpecificOutput": output}, ensure_ascii=False).encode() + b"\n"
    lines = [f"{fingerprint(folders[folder])} {folder}\n" for folder in sorted(folders, key=len, reverse=True)]
    return files | {"index": os.fsencode("".join(lines))}


def _stamp(memory: Memory) -> bytes:
    query = "SELECT seq FROM changes WHERE area != 'page' ORDER BY seq DESC LIMIT 1"
    latest = [seq for (seq,) in memory.db.execute(query)]
    return fingerprint(msgspec.json.encode([latest, memory.config, memory.settings])).encode()


def prepare(memory: Memory) -> bool:
    """Also runs by the clock, since nothing tells us of a new .episodic-ignore."""
    home = memory.places.state / "briefs"
    if not memory.config.session_brief or "session" in memory.settings.private_kinds:
        shutil.rmtree(home, ignore_errors=True)
        return False
    stamp = _stamp(memory)
    files = _files(memory) | {"stamp": stamp}
    for name, data in files.items():
        if not (home / name).exists() or (home / name).read_bytes() != data:
            write_atomic(home / name, data)
    for file in home.iterdir():
        if file.name not in files:
            file.unlink()
    return False


def follow(memory: Memory) -> bool:
    stamp = memory.places.state / "briefs/stamp"
    return False if stamp.exists() and stamp.read_bytes() == _stamp(memory) else prepare(memory)
