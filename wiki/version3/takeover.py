"""Takes over one of version 3's pages: lines that link to an episode become facts, and the rest notes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from lib import markdown
from lib.formats import edits, facts, layout
from lib.memory import Memory
from lib.privacy.gate import Tombstone
from lib.store import publishing, saving
from lib.text import fingerprint
from wiki.pages import groups, page_file, project_names
from wiki.pages.page import words
from wiki.user_edits import notes
from wiki.user_edits.comparing import cited
from wiki.version3.lines import V3Lines
from wiki.version3.profiles import PARTS, V3Page

_SECTIONS = {
    "概要": "overview",
    "直近の動き": "recent",
    "主要な意思決定": "decisions",
    "残課題": "threads",
    "テーマ別": "by_theme",
    "時系列": "by_date",
    "議事一覧": "list",
    "日記一覧": "list",
    "言及の時系列": "timeline",
    "関係性": "roles",
    "関係者": "members",
}
_LISTING = ("recent", "decisions", "by_theme", "by_date", "list", "timeline")
_KINDS_LISTED = {"projects": ["session"], "references": ["web"]} | {f: ["minutes", "diary"] for f in ("people", "orgs")}
_INDEX_LINE = re.compile(r"|#+ .*|- \[.*\]\(\./.*|.*（.*）:?|.*[(（]まだ.*")
_USUAL_FIELDS = ("title", "project", "month", "status", "updated_at", "source_count")


class Block(NamedTuple):
    heading: str
    theme: str
    text: str


def _blocks(lines: list[str]) -> Iterator[Block]:
    """A bullet with what is indented under it, or a linked `###` heading with all below it."""
    heading = theme = ""
    block: list[str] = []
    for line in [*lines, "# "]:
        under_heading = block and block[0].startswith("### ") and not re.match("#{1,3} ", line)
        if block and (under_heading or line.startswith((" ", "\t"))):
            block.append(line)
            continue
        if text := "\n".join(block).strip():
            yield Block(heading, theme, text)
        block = []
        if line.startswith("## "):
            heading, theme = line[3:].strip(), ""
            if not heading.startswith(tuple(_SECTIONS)):  # one that we do not write stays, even with nothing under it
                yield Block(heading, "", "")
        elif line.startswith("### ") and heading.startswith("テーマ別") and not markdown.cited(line):
            theme = line[4:].strip()
        elif not line.startswith("# "):
            block = [line]


def _cites_forgotten(text: str, forgotten: set[str]) -> bool:
    stems = (layout.plain(target).rpartition("/")[2].removesuffix(".md") for target in markdown.cited(text))
    return any(fingerprint(stem) in forgotten for stem in stems)


def take_over(memory: Memory, path: str, parsed: page_file.ParsedPage, data: bytes) -> bool:
    """Stores a page's content, and returns whether it was new. The page is safe to replace once it was not."""
    if fingerprint(data) in facts.about(memory.db, V3Page, fingerprint(path), published=True):
        return False
    folder, _, name = path.removeprefix("wiki/").removesuffix(".md").partition("/")
    forgotten = {name for edit in edits.every(memory.db, Tombstone) for name in edit.payload.names}
    text = "\n".join(parsed.lines)
    tainted = _cites_forgotten(text, forgotten)  # then what is not tied to one episode may repeat the forgotten one
    rest = defaultdict(list)
    for block in _blocks(parsed.lines):
        section = next((ours for theirs, ours in _SECTIONS.items() if block.heading.startswith(theirs)), block.heading)
        if _cites_forgotten(block.text, forgotten) or (folder == "index" and _INDEX_LINE.fullmatch(block.text)):
            continue
        if not _keep_linked(memory, folder, name, section, block) and not tainted:
            rest[section].append(block.text)
    inputs = _inputs(memory, text)
    is_profile = folder in ("people", "orgs")
    parts = {part: rest.pop(part, []) for part in PARTS if is_profile}
    project = parsed.meta.get("project")
    is_project = folder == "projects" and isinstance(project, str)
    home = f"wiki/projects/{project_names.of(memory, str(project))}.md" if is_project else path
    blank = notes.Note(page=notes.address(home), kind=layout.page_kind(path), inputs=tuple(sorted(inputs)))
    fields = {} if is_profile else {k: v for k, v in parsed.meta.items() if k not in _USUAL_FIELDS}
    notes.keep(memory, _notes(memory, blank, rest, fields), ())
    page = V3Page(path=path, text=text, meta=parsed.meta, parts=parts)
    # The index only repeats other pages' names, with no link to say which episodes those came from.
    if tainted or folder == "index":
        page = replace(page, path="wiki/", text="", meta={})
    publishing.publish(memory, saving.save_fact(memory, fingerprint(path), fingerprint(data), inputs, page).path)
    return True


def _inputs(memory: Memory, text: str) -> dict[str, str]:
    return {episode.id: episode.fingerprint for episode in map(memory.episodes.get, cited(memory, text)) if episode}


def _keep_linked(memory: Memory, folder: str, name: str, section: str, block: Block) -> bool:
    """Stores a block as a fact. Returns False if it is not about an episode that this kind of page lists."""
    inputs = _inputs(memory, block.text)
    episode = memory.episodes.get(next(iter(inputs), ""))
    if not episode or episode.kind not in _KINDS_LISTED.get(folder, [folder]) or section not in _LISTING:
        return False
    if not groups.of_episode(memory, episode.id):
        return False  # deprecated, or an older copy of a web page: no entry of ours would carry the line
    part: Literal["entry", "decision", "dated"] = (
        "decision" if section == "decisions" else "dated" if section == "by_date" else "entry"
    )
    lines = V3Lines(folder, part, block.text, name if folder in ("people", "orgs") else block.theme)
    saved = saving.save_fact(memory, episode.id, fingerprint(folder, name, part, block.text), inputs, lines)
    publishing.publish(memory, saved.path)
    return True


def _notes(
    memory: Memory, blank: notes.Note, rest: dict[str, list[str]], fields: dict[str, object]
) -> list[notes.Note]:
    say, found = words(memory), [replace(blank, field=k, value=v) for k, v in fields.items() if v]
    for section, blocks in rest.items():
        text = re.sub(r"(?m)(^[- ].*)\n\n(?=- )", r"\1\n", "\n\n".join(blocks).strip())
        if section in ("overview", "threads", "recent", "decisions", "by_theme", "by_date"):
            found.append(replace(blank, text=text, anchor=(page_file.line_hash(f"## {say[section]}"),)))
        elif section in ("", "list"):
            found.append(replace(blank, text=text, anchor=(notes.TOP,)))
        else:
            found.append(replace(blank, text=f"## {section}\n\n{text}".strip()))
    return found
