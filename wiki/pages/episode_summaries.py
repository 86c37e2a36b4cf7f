"""Collects all that the pages say about one episode, whether or not a model has read it."""

import re

import msgspec

from lib import long_text, markdown
from lib.dates import clock
from lib.formats import digest, facts, segments, user_notes
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.placeholders import is_placeholder
from lib.text import clip, one_line
from wiki.extraction import answers, sections
from wiki.extraction.answers import Extraction, Named
from wiki.knowledge import item_id
from wiki.people import mentions
from wiki.people.mentions import Mention
from wiki.version3 import lines as v3_lines

MOST_ITEMS = 40
_LINE_CHARACTERS = 500


class EpisodeSummary(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str
    kind: str
    path: str
    day: str
    time: str
    title: str
    until: str = ""
    """The last day of a session that went on past its first."""
    text: str = ""
    read: bool = False
    unread_characters: int = 0
    """How much of its end was past the limit of what a model reads."""
    details: dict[str, list[str]] = {}
    decisions: list[tuple[str, str, str, str]] = []
    """The day, what, why, and the id of its item in the project's knowledge. The latest day comes first."""
    threads: list[str] = []
    plans: list[str] = []
    """The names of the plans that the user approved, in a session that no model has read."""
    theme: str = ""
    url: str = ""
    mood: str = ""
    tags: list[str] = []
    participants: list[str] = []
    mentions: list[Mention] = []
    version3: list[v3_lines.V3Lines] = []


def _short(text: str) -> str:
    return clip(one_line(text), _LINE_CHARACTERS)


def _plain(text: str) -> str:
    return _short(markdown.plain_text(text[:4000]))


def _opening(body: str) -> str:
    prose = body.partition("Markdown Content:")[2] or user_notes.prose(body)
    lines = [line for line in prose[:4000].split("\n") if re.search(r"\w", line) and not line.startswith(("#", ">"))]
    return clip(" / ".join(filter(None, map(_plain, lines[:4]))), 200)


def make(memory: Memory, episode: Episode) -> EpisodeSummary:
    when = clock.local(episode.start, memory.zone)
    summary = EpisodeSummary(
        id=episode.id,
        kind=episode.kind,
        path=episode.path,
        day=f"{when:%Y-%m-%d}",
        time=f"{when:%H:%M}",
        title=_short(episode.title),
        tags=episode.items("tags")[:MOST_ITEMS],
        version3=v3_lines.about(memory, episode.id),
    )
    if episode.kind == "session":
        _add_session(memory, episode, summary)
        return summary
    answer = answers.extraction(memory, episode)
    summary.read = answer is not None
    summary.text = _short(answer.summary) if answer else ""
    if episode.kind == "web":
        themes = [answer.theme if answer else "", v3_lines.theme(summary.version3), *summary.tags]
        summary.url, summary.theme = episode.text("source_url"), clip(one_line(next(filter(None, themes), "")), 60)
    else:
        summary.unread_characters = long_text.unread_characters(episode.body) if answer else 0
        added = facts.about(memory.db, Named, episode.id, published=True).values()
        _add_extraction(episode, answer or Extraction((), ()), [fact.answer for fact in added], summary)
    if not summary.text and not summary.details:
        summary.text = _opening(episode.body)
    if not memory.public.allows(episode.kind):
        summary.mentions = []
    return summary


def _add_session(memory: Memory, episode: Episode, summary: EpisodeSummary) -> None:
    first_section = re.search(r"(?m)^## .*\n\s*((?:(?!## ).+\n?)*)", episode.body)
    summary.text = _plain(first_section[1]) if first_section else _opening(episode.body)
    if digest.is_current(episode):
        summary.text, summary.plans = digest.overview(episode.body, 300), list(map(_short, episode.items("plans")))
    summary.read = not episode.is_digest
    if (last := clock.day(episode.end, memory.zone)) != summary.day:
        summary.until = last
    if parts := segments.of(memory.db, episode):
        made = {
            (one.what, one.reason): clock.day(part.end, memory.zone) for part in parts for one in part.summary.decisions
        }
        dated = [(day, _short(what), _short(why), item_id("decision", what)) for (what, why), day in made.items()]
        summary.decisions = sorted((one for one in dated if one[1]), key=lambda one: one[0], reverse=True)
    elif not episode.is_digest:  # version 3's report
        listed = sections.of(episode.body)
        summary.decisions = [(summary.day, _plain(one.what), _plain(one.reason), "") for one in listed.decisions]
        summary.threads = [] if summary.version3 else list(map(_plain, listed.threads))


def _add_extraction(episode: Episode, answer: Extraction, added: list[Named], summary: EpisodeSummary) -> None:
    summary.mood, summary.participants = episode.text("mood"), episode.items("participants")
    if not episode.text("title"):
        summary.title = clip(one_line(answer.title), 80) or summary.title
    for field in ("points", "decisions", "actions", "feelings"):
        said = dict.fromkeys(_short(str(item)) for item in getattr(answer, field))
        if lines := [line for line in said if not is_placeholder(line)]:
            summary.details[field] = lines if field in ("decisions", "actions") else lines[:MOST_ITEMS]
    summary.mentions = mentions.of(episode, answer, added, v3_lines.claims(summary.version3))
