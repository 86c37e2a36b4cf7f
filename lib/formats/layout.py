"""Makes and classifies paths in the store. A store path is relative, has forward slashes, and is NFC."""

import os
import re
from datetime import datetime
from typing import Literal

from lib.formats import kinds
from lib.text import fingerprint, slug

Area = Literal["episode", "snapshot", "fact", "edit", "page"]
FOLDERS = ("edits", "facts", "raw", "wiki")
"""In the order of a scan: a tombstone is known before what it forbids, and facts before their episode."""

_REVISION = re.compile(r"__r(\d+)(?=\.(?:md|jsonl|jsonl\.zst)$)")
_HIDDEN = re.compile(r"(^|/)(\.|[@#][^/]*/)")  # hidden files, `._` files, and a NAS's own folders
_COPY = re.compile(
    r"\.sync-conflict-\d|_conflict-\d{8}|\d_(Case)?Conflict(_\d+)?\.|\.conflict\d+(\.|$)"
    r"|\([^/()]*([Cc]onflict(ed)? [Cc]opy|Case Conflict|SFConflict|競合(した)?コピー|冲突的?副本|衝突的?複本)[^/]*\)"
    r"|(^(wiki|facts|edits)/.*[^ /]|/\d{6}_[^ /]+) (\(\d+\)|\d|copy|- Copy|- コピー|- 副本)"
    r"\.(md|json|jsonl|jsonl\.zst)$"
)
_DOCUMENT = re.compile(r"(?i)\.(docx?|vtt|srt|markdown|org|rtf|odt|pages|enex)$")
_UNNAMEABLE = re.compile("[\x00-\x1f\ud800-\udfff]")


def is_hidden(path: str) -> bool:
    return bool(_HIDDEN.search(path))


def is_copy(path: str) -> bool:
    """Whether a sync tool or a file manager gave it this name, to keep it beside the original."""
    return bool(_COPY.search(path))


def placeholder_for(path: str) -> str | None:
    """Returns the path that an iCloud placeholder, `.NAME.icloud`, stands for, or None for any other file."""
    if not path.endswith(".icloud"):
        return None
    folder, slash, name = path.removesuffix(".icloud").rpartition("/")
    return folder + slash + name[1:] if name.startswith(".") else None


def is_nameable(path: str) -> bool:
    """Whether the path is UTF-8 and has no control character."""
    return not _UNNAMEABLE.search(path)


def area(path: str) -> Area | None:
    """Returns the type of store file at this path, or None for others, such as a sync tool's conflict copies."""
    if is_hidden(path) or is_copy(path) or not is_nameable(path):
        return None
    if path.startswith("raw/session-source/"):
        return "snapshot" if path.endswith((".jsonl", ".jsonl.zst")) and not revision(path) else None
    folder = path.partition("/")[0]
    if path.lower().endswith(".md"):
        return "episode" if folder == "raw" else "page" if folder == "wiki" else None
    if path.lower().endswith(".txt"):
        return "episode" if folder == "raw" else None
    if path.endswith(".json"):
        return "fact" if folder == "facts" else "edit" if folder == "edits" else None
    return None


def is_unread_document(path: str) -> bool:
    """Whether it is a file under raw/ that a user would expect to be read, but is no episode by its ending."""
    return path.startswith("raw/") and bool(_DOCUMENT.search(path)) and not is_hidden(path) and is_nameable(path)


def revision(path: str) -> int:
    """Returns N for `…__rN.md`, and 0 for the newest revision."""
    match = _REVISION.search(path)
    return int(match[1]) if match else 0


def plain(path: str) -> str:
    """Returns the path without its revision suffix."""
    return _REVISION.sub("", path)


def revised(path: str, number: int) -> str:
    return f"{path.removesuffix('.md')}__r{number}.md"


def new_id() -> str:
    return os.urandom(8).hex()


def session_id(agent: str, session: str) -> str:
    """Returns the id of the episode that records an agent's session."""
    return fingerprint(agent, session.lower())


def record_path(kind: str, when: datetime, words: str, episode_id: str) -> str:
    return f"raw/{kind}/{when:%Y-%m-%d/%H%M%S}_{slug(words, kind)}-{episode_id[:6]}.md"


def snapshot_path(episode_path: str) -> str:
    return "raw/session-source/" + plain(episode_path).removeprefix("raw/session/").removesuffix(".md") + ".jsonl.zst"


def snapshot_owner(path: str) -> str:
    """Returns the path of the episode that a snapshot belongs to."""
    return "raw/session/" + re.sub(r"\.jsonl(\.zst)?$", ".md", path.removeprefix("raw/session-source/"))


def page_kind(path: str) -> str:
    """Returns the kind of episode that a wiki page is about or, if there is none, the name of its folder."""
    name = re.split(r"[/.]", path.removeprefix("wiki/").removeprefix("archive/"))[0]
    return kinds.BY_WIKI_FOLDER.get(name, name)
