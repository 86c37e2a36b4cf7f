"""What a session shows about the repository that it ran in: its remote, its commits and its files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal

from lib.catalog.episode_table import EpisodeTable
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.text import fingerprint
from session import repository, shell
from session.events import CHANGES, Event, Place, ToolCall, ToolResult

Kind = Literal["remote", "commit", "file"]
Evidence = dict[Kind, dict[str, int]]
"""For each kind, its values and the number of sessions that showed each."""

_MOST_PER_SESSION = 200
_FILE_TOOLS = (*CHANGES, "Read")
_CD = re.compile(r"""(?:\b(?:cd|pushd)|\bgit -C)\s+["']?([^\s"';&|)]+)""")
_OTHER_REPOSITORY = re.compile(
    r"--repo\b|\s-R\b|--git-dir|GIT_DIR|GH_REPO|\b(?:clone|init|submodule|upstream|ssh|docker)\s|://|\w@[\w.-]+:"
)
_MESSAGE = re.compile(r"""<<.*?\n\s*EOF\b|(?:-[a-z]*m|--title|--body) +(?:"[^"]*"|'[^']*')""", re.DOTALL)
_REMOTES = [
    (re.compile(command), re.compile(output, re.MULTILINE))
    for command, output in {
        r"\bgit (?:-C \S+ )?(?:push|pull|fetch)\b(?! +(?!origin\b)\w+ +\w)": r"^(?:To|From) (\S+[:/]\S+/\S+)$",
        r"\bgit (?:-C \S+ )?remote -v": r"^origin\s+(\S+[:/]\S+/\S+) \(fetch\)$",
        r"get-url origin|remote\.origin\.url": r"^((?:\w+://|\w+@)\S+/\S+)$",
        r"\b(?:gh pr|glab mr) (?:create|edit)": r"^(https://\S+?)/(?:pull|-/merge_requests)/\d+$",
    }.items()
]
"""Commands that print the repository's own remote, and where in their output it stands."""
_COMMIT = re.compile(
    r"^(?:commit |\[[^\]\n]+ |[* |]*)(?=\d{0,6}[a-f])([0-9a-f]{7})[0-9a-f]{0,33}(?:\]? |$)", re.MULTILINE
)
_LISTS_COMMITS = re.compile(r"\bgit (?:-C \S+ |--no-pager )*(?:log|show|commit)\b")
_CONVENTIONAL = re.compile(
    r"(?:^|/)(?:\.|(?:node_modules|vendor|ui|config)/)|/(?:index|main|app\w*|page|layout|route|globals|mod|lib|default"
    r"|utils?|types|config\w*|settings|base|users?|auth|models|views|urls|readme|package|__init__)\.[^/]*$",
    re.IGNORECASE,
)
"""Paths that frameworks and habits give to many unrelated projects."""


def _runs_in(command: str, folder: str) -> bool:
    """Whether a command concerns only the repository in this folder."""
    stays = all(target.rstrip("/") in (folder, ".") for target in _CD.findall(command))
    return stays and not _OTHER_REPOSITORY.search(command.replace("--set-upstream", ""))


def _of_command(command: str, output: str) -> Iterator[tuple[Kind, str]]:
    for prints_remote, address in _REMOTES:
        if prints_remote.search(command):
            yield from (
                ("remote", repository.plain_remote(url)) for url in address.findall(output) if url[0] not in "/."
            )
    if _LISTS_COMMITS.search(command):
        yield from (("commit", fingerprint(commit)[:12]) for commit in _COMMIT.findall(output))


def _of_events(events: Iterable[Event], folder: str) -> Iterator[tuple[Kind, str]]:
    """Yields the evidence about the session's first folder. What it did in any other may concern another repository."""
    calls: dict[str, ToolCall] = {}
    cwd = folder
    for event in events:
        if isinstance(event, Place):
            cwd = event.cwd or cwd
        elif isinstance(event, ToolCall) and cwd == folder:
            calls[event.call] = event
        elif isinstance(event, ToolResult) and (call := calls.pop(event.call, None)) and not event.failed:
            if command := _MESSAGE.sub("", shell.command_of(call)):
                if call.input.get("workdir", folder) == folder and _runs_in(command, folder):
                    yield from _of_command(command, event.text)
            elif call.name in _FILE_TOOLS:
                path = str(call.input.get("file_path")).replace("\\", "/").removeprefix(folder.replace("\\", "/") + "/")
                if "/" in path and repository.is_relative(path) and not _CONVENTIONAL.search(path):
                    yield "file", fingerprint(path)[:12]


def _rows(memory: Memory, episode: Episode) -> Iterator[tuple[str, Kind, str]]:
    from session.capture import snapshot

    key = episode.text("repository")
    if episode.kind == "session" and key and (packed := memory.episodes.snapshot(episode)):
        found: list[tuple[Kind, str]] = []
        with suppress(BadInput):
            events = snapshot.load_calls(packed, _FILE_TOOLS, ("git ", "gh pr", "glab mr"))
            found = list(dict.fromkeys(_of_events(events, episode.text("cwd"))))
        found.sort(key=lambda one: one[0] != "remote")
        yield from ((key, kind, value) for kind, value in islice(found, _MOST_PER_SESSION))


EVIDENCE = EpisodeTable("evidence", 1, "repository TEXT NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL", _rows)


def by_repository(memory: Memory) -> dict[str, Evidence]:
    """Returns the evidence for each repository key."""
    found: dict[str, Evidence] = defaultdict(lambda: defaultdict(dict))
    columns = "repository, kind, value"
    for key, kind, value, count in EVIDENCE.select(memory.episodes, f"{columns}, count(*)", rest=f"GROUP BY {columns}"):
        found[key][kind][value] = count
    return found
