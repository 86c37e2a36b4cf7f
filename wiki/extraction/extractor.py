"""Has a model extract a summary, people and organisations from minutes, diary entries and web pages."""

import time
from typing import Any

import msgspec

from lib import model
from lib.dates import clock
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.formats.kinds import NAMING_PEOPLE
from lib.memory import Memory
from lib.store import saving
from lib.text import clip, clip_middle, fingerprint
from lib.work.queue import Job
from wiki.extraction import answers, overviews
from wiki.extraction.answers import Article, Extraction, Named
from wiki.jobs import OVERVIEW, READ, SUMMARIZE_AGAIN
from wiki.pages import engine, grouping, groups
from wiki.pages.page import prompt
from wiki.people import known, verifying

DEBOUNCE_SECONDS = 2
MOST_THEMES = 16
MOST_TOKENS = 24_000


def plan(memory: Memory) -> bool:
    """The worker's chore: queues the model's work, if there is a model."""
    if engine.WIKI.update(memory, seconds=1):
        return True
    # This runs after every job. Looking over a backlog each time would make its cost grow with the square.
    if model.backend_for(memory, "wiki") and not memory.queue.next(READ, time.time()):
        for (episode_id,) in memory.db.execute("SELECT id FROM wiki_summaries WHERE unread ORDER BY start").fetchall():
            episode = None if memory.queue.get(READ, episode_id) else memory.public.get(episode_id)
            if episode and not answers.extraction(memory, episode, published=False):
                memory.queue.put(READ, episode_id, delay=DEBOUNCE_SECONDS)
        for dirty in grouping.TO_REVIEW.oldest(memory.db):
            overviews.plan(memory, dirty.key)
            verifying.plan(memory, dirty.key)
            grouping.TO_REVIEW.finish(memory.db, dirty)
    return False


def _job(memory: Memory, episode: Episode) -> tuple[str, str]:
    """Returns the kind and key of the job that reads an episode. Version 3's reports only feed the overview."""
    if episode.kind != "session":
        return READ, episode.id
    if episode.text("id") and memory.episodes.snapshot(episode):
        return SUMMARIZE_AGAIN, episode.id
    return OVERVIEW, fingerprint(f"projects/{episode.project or 'default'}")


def is_waiting(memory: Memory, episode: Episode) -> bool:
    job = memory.queue.get(*_job(memory, episode))
    return bool(job and job.state != "dead" and (job.kind != OVERVIEW or job.payload))


def request(memory: Memory, episode: Episode) -> None:
    """Queues an episode for a model, even if it was read before or recorded elsewhere."""
    memory.queue.put(*_job(memory, episode), {"number": answers.next_extraction_number(memory, episode)})


def add_name(memory: Memory, episode: Episode, named: Named) -> None:
    if episode.kind not in NAMING_PEOPLE:
        raise BadInput("People and organisations are cited from minutes and diary entries only; name one of those.")
    name = fingerprint(msgspec.json.encode(named))
    saving.save_fact(memory, episode.id, name, {episode.id: episode.fingerprint}, named)


def extract(memory: Memory, job: Job) -> None:
    episode = memory.public.get(job.key)
    if not episode or not model.backend_for(memory, "wiki"):
        return
    number = answers.next_extraction_number(memory, episode)
    if job.payload.get("number") != number and answers.extraction(memory, episode, published=False):
        return
    engine.WIKI.update(memory)
    is_web = episode.kind == "web"
    shape: type[Any] = Article if is_web else Extraction
    shown = [] if is_web else known.relevant(memory, episode)
    instructions = prompt(memory, "article" if is_web else "account")
    head = "\n".join([*(_themes(memory) if is_web else known.describe(memory, shown)), "", *_facts(memory, episode)])
    room = max(200, min(model.room(memory, instructions, shape), MOST_TOKENS) - model.tokens(head))
    body = clip_middle(episode.body, len(episode.body) * room // model.tokens(episode.body))
    answer: Any = model.ask(memory, "wiki", instructions, f"{head}\n\n{body}", shape)
    if memory.public.get(episode.id):
        answer = answer if is_web else known.with_participants(episode, answer, shown)
        inputs = {episode.id: episode.fingerprint} | known.name_sources(memory, episode, answer, shown)
        saving.save_fact(memory, episode.id, answers.extraction_name(episode, number), inputs, answer)


def _facts(memory: Memory, episode: Episode) -> list[str]:
    given = {name: episode.text(name) for name in ("title", "source_url", "mood")}
    given |= {"date": f"{clock.local(episode.start, memory.zone):%Y-%m-%d (%A)}"}
    given |= {name: ", ".join(episode.items(name)) for name in ("participants", "tags")}
    return [f"Record ({episode.kind})", *(f"{name}: {clip(value, 1000)}" for name, value in given.items() if value)]


def _themes(memory: Memory) -> list[str]:
    themes = (summary.theme for summary in groups.newest(memory, "references", 50))
    listed = ", ".join(list(dict.fromkeys(filter(None, themes)))[:MOST_THEMES])
    return [f"Known themes: {listed}"] if listed else []
