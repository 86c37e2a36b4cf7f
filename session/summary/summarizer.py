"""Has a model summarize the turns that no segment covers yet. It sees nothing of any other episode."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import msgspec

from lib import model
from lib.formats import facts
from lib.formats.segments import Segment, Summary, left_standing
from lib.formats.store_settings import LANGUAGE_NAMES
from lib.memory import Memory
from lib.model.call import ModelFailure
from lib.store import saving
from lib.text import clip, fingerprint, one_line
from session.summary.condense import Piece

INSTRUCTIONS = (Path(__file__).parent / "summary_prompt.md").read_text("utf-8")
MOST_TOKENS = 40_000
"""Even where more would fit: the longer the input, the more detail a summary drops."""
LEAST_TOKENS = 1000
"""After a model finds a prompt too long, the budget is halved down to this."""
_OVERVIEW_CHARACTERS = 700
_KNOWN_TOKENS = (700, 2000)
"""The least and the most for known items; between them, a sixth of the transcript's."""


def budget(memory: Memory) -> int:
    """Returns the tokens of transcript that fit in one call, beside the session's earlier overview and items."""
    return min(MOST_TOKENS, model.room(memory, INSTRUCTIONS, Summary) * 2 // 3)


def interleaved(*lists: Iterable[str]) -> list[str]:
    """Returns the first of each list, then the second of each, and so on, without repeats."""
    return list(dict.fromkeys(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*lists)))))


def _known(memory: Memory, earlier: list[Segment], text: str) -> dict[str, str]:
    """Returns a line for each of the session's own earlier items, by id: the newest, as many as fit."""
    own = dict(reversed(left_standing(earlier).items()))
    # Threads and other items take turns, so that many open threads cannot keep a decision from being overturned.
    threads = [key for key, (kind, _) in own.items() if kind == "thread"]
    others = [key for key in own if key not in threads]
    left = min(max(_KNOWN_TOKENS[0], model.tokens(text) // 6), _KNOWN_TOKENS[1], budget(memory) // 4)
    known = {}
    for key in interleaved(others, threads):
        kind, words = own[key]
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
    """Rejects an empty summary, and drops the ids that the model was not shown."""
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
    """Returns the next segment's name and the segment. An answer that is already saved is not paid for again."""
    text = "\n\n".join(piece.text for piece in pieces if piece.text)
    name = fingerprint(salt, *chain, text)
    if saved := facts.about(memory.db, Segment, episode_id).get(name):
        return name, saved.answer
    earlier = list(chain.values())
    known = _known(memory, earlier, text)
    prompt = _prompt(project, LANGUAGE_NAMES[memory.settings.language], earlier, known, text)
    summary = model.ask(memory, "session", INSTRUCTIONS, prompt, Summary)
    segment = Segment(
        start=min(piece.start for piece in pieces),
        end=max(piece.end for piece in pieces),
        turns=tuple(piece.turn for piece in pieces),
        events=pieces[-1].events,
        shortened=any(piece.shortened for piece in pieces),
        taken_back=tuple(piece.turn for piece in pieces if piece.taken_back),
        isolated=True,
        summary=_vetted(summary, known),
    )
    saving.save_fact(memory, episode_id, name, {episode_id: fingerprint(text)}, segment)
    return name, segment
