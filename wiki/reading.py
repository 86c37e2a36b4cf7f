"""The one model call that an episode gets."""

from typing import Any

from lib import model, saving
from lib.episode import Episode
from lib.memory import Memory
from lib.people import key
from lib.queue import Job
from lib.text import clip, clip_middle, fold
from wiki import answers, engine, overviews, shelves
from wiki.answers import Account, Article, Org, Person
from wiki.jobs import READ
from wiki.page import prompt
from wiki.people import registry, verifying
from wiki.people.registry import Entity

DEBOUNCE_SECONDS = 2
MOST_KNOWN = 16
MOST_TOKENS = 24_000


def plan(memory: Memory) -> bool:
    """The worker's chore: queues the model's work, if there is a model."""
    if engine.follow(memory):
        return True
    if model.backend_for(memory, "wiki"):
        for (episode_id,) in memory.db.execute("SELECT id FROM wiki_cards WHERE unread").fetchall():
            episode = memory.public.get(episode_id)
            if episode and not (
                memory.queue.get(READ, episode_id) or answers.reading(memory, episode, published=False)
            ):
                memory.queue.put(READ, episode_id, delay=DEBOUNCE_SECONDS)
        for (shelf,) in memory.db.execute("SELECT shelf FROM wiki_review").fetchall():
            overviews.plan(memory, shelf)
            verifying.plan(memory, shelf)
            memory.db.execute("DELETE FROM wiki_review WHERE shelf = ?", (shelf,))
    return False


def request(memory: Memory, episode: Episode) -> None:
    """Has it read, even if it was read before or recorded elsewhere. A session's facts are its report."""
    if episode.kind == "session":
        overviews.request(memory, f"projects/{episode.project or 'default'}")
    else:
        memory.queue.put(READ, episode.id, {"number": len(answers.readings(memory, episode, published=False))})


def read(memory: Memory, job: Job) -> None:
    episode = memory.public.get(job.key)
    if not episode or not model.backend_for(memory, "wiki"):
        return
    number = len(answers.readings(memory, episode, published=False))
    if job.payload.get("number") != number and answers.reading(memory, episode, published=False):
        return
    while engine.follow(memory):
        pass
    is_web = episode.kind == "web"
    known = [] if is_web else _relevant(memory, episode)
    instructions = prompt("article" if is_web else "account", memory.settings.language)
    head = "\n".join([*(_themes(memory) if is_web else _known(memory, known)), "", *_facts(episode)])
    room = max(200, min(model.room(memory, instructions), MOST_TOKENS) - model.tokens(head))
    body = clip_middle(episode.body, len(episode.body) * room // model.tokens(episode.body))
    answer: Any = model.ask(memory, "wiki", instructions, f"{head}\n\n{body}", Article if is_web else Account)
    if memory.public.get(episode.id):
        inputs = {episode.id: episode.fingerprint} | ({} if is_web else _lenders(memory, episode, answer))
        saving.save_fact(memory, episode.id, answers.reading_name(episode, number), inputs, answer)


def _facts(episode: Episode) -> list[str]:
    given = {name: episode.text(name) for name in ("title", "source_url", "mood")}
    given |= {"date": (episode.text("date") or episode.text("created_at"))[:10]}
    given |= {name: ", ".join(episode.items(name)) for name in ("participants", "tags")}
    return [f"Record ({episode.kind})", *(f"{name}: {clip(value, 1000)}" for name, value in given.items() if value)]


def _themes(memory: Memory) -> list[str]:
    themes = (shelves.card(memory, name).theme for name in shelves.newest(memory, "references", 50))
    return ["Known themes: " + ", ".join(list(dict.fromkeys(filter(None, themes)))[:MOST_KNOWN])]


def _relevant(memory: Memory, episode: Episode) -> list[Entity]:
    """Those whom the text may mean, then their employers' other people, who may appear in another script."""
    text = fold(" ".join([episode.title, *episode.items("participants"), episode.body[:100_000]]))
    everyone = registry.load(memory)

    def score(entity: Entity) -> int:
        spellings = [entity.title, *entity.aliases]
        whole = {key(name, entity.folder) for name in spellings}
        parts = {fold(part) for name in spellings for part in (name.split() if name.isascii() else [name[:2]])}
        named = any(name and name in text for name in whole)
        return 8 * entity.is_self + 4 * named + 2 * any(len(part) > 1 and part in text for part in parts)

    scores = {shelf: score(entity) for shelf, entity in everyone.items()}
    counts = dict(map(tuple, memory.db.execute("SELECT shelf, count(*) FROM wiki_shelves GROUP BY shelf")))
    scores = {shelf: points + bool(scores.get(everyone[shelf].company)) for shelf, points in scores.items()}
    ranked = sorted(scores, key=lambda shelf: (-scores[shelf], -counts.get(shelf, 0), shelf))
    return [everyone[shelf] for at, shelf in enumerate(ranked[:MOST_KNOWN]) if scores[shelf] or at < MOST_KNOWN // 2]


def _known(memory: Memory, known: list[Entity]) -> list[str]:
    lines = ["Known"]
    for entity in known:
        company = registry.get(memory, entity.company)
        about = [
            "organisation" if entity.folder == "orgs" else "the writer" * entity.is_self,
            f"of {company.title}" if company else "",
            f"also {', '.join(entity.aliases[:4])}" if entity.aliases else "",
        ]
        lines.append(clip("; ".join(filter(None, [f"- {entity.title}", *about])), 200))
    return lines


def _lenders(memory: Memory, episode: Episode, answer: Account) -> dict[str, str]:
    """A full name that the model took from the registry is another episode's word, and goes when that one does."""
    text, lenders = fold(" ".join([episode.title, *episode.items("participants"), episode.body])), {}
    first = """SELECT source FROM wiki_claims JOIN wiki_cards ON id = source WHERE folder = ? AND key = ? AND id != ?
               ORDER BY wiki_cards.rowid LIMIT 1"""
    items: list[Person | Org] = [*answer.people, *answer.orgs]
    for item in items:
        folder = "people" if isinstance(item, Person) else "orgs"
        if fold(item.name) not in text and any(fold(alias) in text for alias in item.aliases):
            for (source,) in memory.db.execute(first, (folder, key(item.name, folder), episode.id)).fetchall():
                if lender := memory.public.get(source):
                    lenders[source] = lender.fingerprint
    return lenders
