"""Has a model read the turns that no segment covers yet, one call at a time."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import msgspec

from lib import model
from lib.formats import facts
from lib.formats.segments import Segment, Summary
from lib.formats.store_settings import LANGUAGE_NAMES
from lib.memory import Memory
from lib.model.call import ModelFailure
from lib.store import saving
from lib.text import clip, fingerprint, one_line
from session.summary.condense import Piece
from wiki import knowledge

INSTRUCTIONS = (Path(__file__).parent / "summary_prompt.md").read_text("utf-8")
MOST_TOKENS = 40_000
"""Even where more would fit: the longer the input, the more detail a summary drops."""
LEAST_TOKENS = 1000
"""After a model finds a prompt too long, the budget is halved down to this."""
_OVERVIEW_CHARACTERS = 700
_KNOWN_TOKENS = (700, 2000)
"""The least and the most for known items; between them, a sixth of the transcript's."""


def budget(memory: Memory) -> int:
    """The tokens of transcript in one call; the rest of the room is for the running overview and the known items."""
    return min(MOST_TOKENS, model.room(memory, INSTRUCTIONS, Summary) * 2 // 3)


def interleaved(*lists: Iterable[str]) -> list[str]:
    """The first of each, then the second of each, and so on, without repeats."""
    return list(dict.fromkeys(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*lists)))))


def _known(memory: Memory, episode_id: str, project: str, earlier: list[Segment], text: str) -> dict[str, str]:
    """Lines by id, in a share of the prompt that does not grow with the project.

    The session's own items are taken from its segments, since they join the knowledge only once its report is written.
    """
    own = dict(reversed(knowledge.left_standing(earlier).items()))
    related = {
        item.id: (item.kind, item.text)
        for item in knowledge.related(memory, project, text)
        # What only this session said counts if it stands: it may be closed since, or from a report being written again.
        if item.id in own or item.sources != [episode_id]
    }
    # Each sort gets its share, so that many open threads cannot keep a decision from being seen and overturned.
    sorts = [
        [key for key, (kind, _) in items.items() if (kind == "thread") == threads]
        for items in (related, own)
        for threads in (False, True)
    ]
    left = min(max(_KNOWN_TOKENS[0], model.tokens(text) // 6), _KNOWN_TOKENS[1], budget(memory) // 4)
    known = {}
    for key in interleaved(*sorts):
        kind, words = own.get(key) or related[key]
        line = f"{key} {kind}: {clip(one_line(words), 200)}"
        if (left := left - model.tokens(line)) < 0:
            break
        known[key] = line
    return known


def _prompt(project: str, language: str, earlier: list[Segment], known: dict[str, str], text: str) -> str:
    parts = [f"Project: {project}\nSearched in: {language}"]
    if earlier:
        last = earlier[-1].summary
        parts.append(f"<earlier>\n{clip(last.title, 80)}\n{clip(last.overview, _OVERVIEW_CHARACTERS)}\n</earlier>")
    if known:
        parts.append("<known>\n" + "\n".join(known.values()) + "\n</known>")
    quoted = text.replace("</transcript>", "<\\/transcript>")
    return "\n\n".join([*parts, f"<transcript>\n{quoted}\n</transcript>"])


def _vetted(summary: Summary, known: dict[str, str]) -> Summary:
    """An id counts only if we supplied it."""
    if not summary.title.strip() or not summary.overview.strip():
        raise ModelFailure("invalid", "The model's summary had no title or no overview.")
    replace = msgspec.structs.replace
    return replace(
        summary,
        verdicts=tuple(verdict for verdict in summary.verdicts if verdict.id in known),
        knowledge=tuple(item if item.replaces in known else replace(item, replaces="") for item in summary.knowledge),
        confidence=min(1.0, max(0.0, summary.confidence)),
    )


def read(
    memory: Memory, episode_id: str, project: str, chain: dict[str, Segment], pieces: list[Piece], salt: str
) -> tuple[str, Segment]:
    """The next segment and its name. An answer that was saved just before a crash is not paid for again."""
    text = "\n\n".join(piece.text for piece in pieces if piece.text)
    name = fingerprint(salt, *chain, text)
    if saved := facts.about(memory.db, Segment, episode_id).get(name):
        return name, saved.answer
    earlier = list(chain.values())
    known = _known(memory, episode_id, project, earlier, text)
    prompt = _prompt(project, LANGUAGE_NAMES[memory.settings.language], earlier, known, text)
    summary = model.ask(memory, "session", INSTRUCTIONS, prompt, Summary)
    segment = Segment(
        start=min(piece.start for piece in pieces),
        end=max(piece.end for piece in pieces),
        turns=tuple(piece.turn for piece in pieces),
        events=pieces[-1].events,
        shortened=any(piece.shortened for piece in pieces),
        summary=_vetted(summary, known),
    )
    saving.save_fact(memory, episode_id, name, {episode_id: fingerprint(text)}, segment)
    return name, segment
