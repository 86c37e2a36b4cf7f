"""Has a model extract a summary, people and organisations from minutes, diary entries and web pages."""

import time

import msgspec
from msgspec.structs import replace

from lib import long_text, model
from lib.dates import clock
from lib.errors import BadInput
from lib.formats import facts
from lib.formats.episode import NO_PROJECT, Episode
from lib.formats.kinds import NAMING_PEOPLE
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.store import removal, saving
from lib.text import clip, clip_middle, fingerprint, fold
from lib.work.queue import Job
from wiki.extraction import answers, overviews, parts
from wiki.extraction.answers import Answer, Article, Extraction, Named, Progress
from wiki.jobs import OVERVIEW, READ, SUMMARIZE_AGAIN
from wiki.pages import engine, grouping, groups
from wiki.pages.page import prompt
from wiki.people import known, names, verifying

DEBOUNCE_SECONDS = 2
MOST_THEMES = 16
MOST_PROJECTS = 30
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
    name = answers.extraction_name(episode, number)
    # Redacted before it is cut, since half of a key or of a private passage is not recognised.
    text = long_text.without_base64(redact(episode.body))
    if episode.kind == "web":
        _read_article(memory, episode, name, text)
    elif _read_next_part(memory, episode, name, text[: long_text.MAX_CHARACTERS]):
        memory.queue.put(READ, episode.id, job.payload, rank=job.rank)  # one call to a job, so that capture goes first


def _room(memory: Memory, instructions: str, shape: type, head: list[str]) -> int:
    return max(200, min(model.room(memory, instructions, shape), MOST_TOKENS) - model.tokens("\n".join(head)))


def _read_article(memory: Memory, episode: Episode, name: str, text: str) -> None:
    """Makes one call, since only a page's main point is wanted. A long page is shown without its middle."""
    instructions, head = prompt(memory, "article"), [*_themes(memory), "", *_facts(memory, episode), ""]
    text = clip_middle(text, len(text) * _room(memory, instructions, Article, head) // model.tokens(text))
    answer = model.ask(memory, "wiki", instructions, "\n".join([*head, text]), Article)
    if memory.public.get(episode.id):
        saving.save_fact(memory, episode.id, name, {episode.id: episode.fingerprint}, answer)


def _read_next_part(memory: Memory, episode: Episode, name: str, text: str) -> bool:
    """Reads the next part of minutes or a diary entry, and stores the result. Returns whether more is left."""
    stored = facts.about(memory.db, Progress, episode.id).values()
    usable = (fact for fact in stored if fact.answer.name == name and memory.public.has_all(fact.inputs, retired=True))
    last = max(usable, key=lambda fact: fact.answer.characters, default=None)
    done, so_far = (last.answer.characters, last.answer.so_far) if last else (0, Extraction((), ()))
    shown, projects, instructions = (
        known.relevant(memory, episode),
        _projects(memory, episode),
        prompt(memory, "account"),
    )
    head = [*known.describe(memory, shown), *([f"Known projects: {', '.join(projects)}"] if projects else []), ""]
    head += parts.recap(so_far, _room(memory, instructions, Answer, head) // 4) if last else []
    head += [*_facts(memory, episode), ""]
    part = long_text.first_part(text[done:], _room(memory, instructions, Answer, head))
    done += len(part)
    ending = ["", "(The record goes on in a later part.)"] if done < len(text) else []
    answer = model.ask(memory, "wiki", instructions, "\n".join([*head, part, *ending]), Answer)
    if not memory.public.get(episode.id):
        return False
    project = next((one for one in projects if fold(one) == fold(answer.project)), "")
    so_far = parts.join(so_far, replace(answer, project=project))
    so_far = so_far if ending else known.with_participants(episode, so_far, shown)
    inputs = {episode.id: episode.fingerprint} | known.name_sources(memory, episode, so_far, shown)
    inputs |= (last.inputs if last else {}) | _project_source(memory, episode, project)
    if ending:
        saving.save_fact(memory, episode.id, fingerprint(name, str(done)), inputs, Progress(name, done, so_far))
    else:
        saving.save_fact(memory, episode.id, name, inputs, so_far)
    if stored:
        removal.remove(memory, [fact.path for fact in stored])
    return bool(ending)


def _projects(memory: Memory, episode: Episode) -> list[str]:
    """Returns the projects that the model may choose from for a meeting that names none, the latest first."""
    if episode.kind != "minutes" or episode.project:
        return []
    names = memory.public.count_by("project", automated=False)
    return [name for name in names if name not in ("", NO_PROJECT)][:MOST_PROJECTS]


def _project_source(memory: Memory, episode: Episode, project: str) -> dict[str, str]:
    """Returns an episode of the chosen project, so that a name the record lacks is forgotten with the project."""
    if not project or fold(project) in names.searchable(episode):
        return {}
    return {source.id: source.fingerprint for source in memory.public.find(project=project, limit=1)}


def _facts(memory: Memory, episode: Episode) -> list[str]:
    given = {name: episode.text(name) for name in ("title", "project", "source_url", "mood")}
    given |= {"date": f"{clock.local(episode.start, memory.zone):%Y-%m-%d (%A)}"}
    given |= {name: ", ".join(episode.items(name)) for name in ("participants", "tags")}
    return [f"Record ({episode.kind})", *(f"{name}: {clip(value, 1000)}" for name, value in given.items() if value)]


def _themes(memory: Memory) -> list[str]:
    themes = (summary.theme for summary in groups.newest(memory, "references", 50))
    listed = ", ".join(list(dict.fromkeys(filter(None, themes)))[:MOST_THEMES])
    return [f"Known themes: {listed}"] if listed else []
