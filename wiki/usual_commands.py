"""The commands that a project's sessions use to build, test, lint and format it. They need no model."""

from collections import defaultdict
from typing import NamedTuple, get_args

import msgspec

from lib.catalog.episodes import EpisodeFilter, Episodes
from lib.formats import checks
from lib.formats.checks import Purpose
from lib.formats.episode import NO_PROJECT

_LATEST_SESSIONS = 200
_MOST_OF_A_PURPOSE = 3
_RARE = 8
"""A command is left out if another of its purpose was used this many times as often."""


class UsualCommand(NamedTuple):
    purpose: Purpose
    command: str
    sources: list[str]
    """The sessions in which it passed, oldest first."""


def of(episodes: Episodes, project: str, *, published: bool = False) -> list[UsualCommand]:
    """Returns the few most used commands of each purpose."""
    if project in ("", NO_PROJECT):
        return []
    wanted: EpisodeFilter = {"kinds": ["session"], "project": project}
    if published:
        wanted["staged"] = False
    sources = defaultdict(list)
    rows = episodes.fields("id", f"meta.{checks.KEY}", order="-end", limit=_LATEST_SESSIONS, **wanted)
    for episode_id, listed in reversed(rows):
        for command in _commands(listed):
            sources[command].append(episode_id)
    ranked = sorted(sources, key=lambda command: (-len(sources[command]), len(command), command))
    purposes = {command: checks.purpose(command) for command in ranked}
    found = []
    for purpose in get_args(Purpose):
        best = [command for command in ranked if purposes[command] == purpose][:_MOST_OF_A_PURPOSE]
        least = len(sources[best[0]]) / _RARE if best else 0
        found += [UsualCommand(purpose, one, sources[one]) for one in best if len(sources[one]) > least]
    return found


def _commands(listed: str | None) -> list[str]:
    try:
        return msgspec.json.decode(listed or "[]", type=list[str])
    except msgspec.DecodeError:  # the user typed something else there
        return []
