"""A SKILL.md for a workflow, for the user to review. Its steps come from the evidence; a model only adds words."""

import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from lib import model
from lib.errors import BadInput
from lib.formats import front_matter
from lib.formats.store_settings import LANGUAGE_NAMES
from lib.markdown import code, fenced, inline
from lib.memory import Memory
from lib.model.call import ModelFailure
from lib.text import clip, one_line
from recall.suggest import suggestions
from recall.suggest.suggestions import Suggestion


class SkillWords(msgspec.Struct, frozen=True):
    name: str
    description: str
    purposes: list[str]


class Draft(NamedTuple):
    text: str
    warning: str = ""


def draft(memory: Memory, suggestion_id: str, *, use_model: bool = True) -> Draft:
    suggestion = suggestions.get(memory, suggestion_id)
    if suggestion.kind == "mistake":
        raise BadInput(f"{suggestion.id} is a mistake, which makes no skill; `episodic suggest` shows a line to copy.")
    words, warning = SkillWords("", "", []), ""
    if use_model and memory.public.allows(suggestion.source) and model.backend_for(memory, "activity"):
        prompt = Path(__file__).with_name("prompt.md").read_text("utf-8")
        material = {"steps": suggestion.steps, "occasions": [[one.title, one.steps] for one in suggestion.evidence[:3]]}
        instructions = prompt.format(language=LANGUAGE_NAMES[memory.settings.language])
        try:
            words = model.ask(memory, "activity", instructions, msgspec.json.encode(material).decode(), SkillWords)
        except ModelFailure as failure:
            warning = f"This draft was written without the model. {failure}"
    return Draft(_render(suggestion, words), warning)


def _skill_name(text: str) -> str:
    """Turns text into a skill's name: at most 64 small ASCII letters, digits and hyphens."""
    return "-".join(dict.fromkeys(re.findall(r"[a-z\d]+", text.lower(), re.ASCII)))[:64].rstrip("-")


def _render(suggestion: Suggestion, words: SkillWords) -> str:
    name = _skill_name(words.name) or _skill_name(" ".join(suggestion.steps[-3:])) or f"workflow-{suggestion.id}"
    description = one_line(words.description) or f"Use when asked to go through {', '.join(suggestion.steps)}."
    purposes = words.purposes if len(words.purposes) == len(suggestion.steps) else [""] * len(suggestion.steps)
    blocks = [
        f"# {name}",
        f"Drafted from {suggestion.occasions} occasions, the last on {suggestion.last:%Y-%m-%d}. "
        "The details are those of that occasion: check each before use.",
    ]
    for number, (step, purpose) in enumerate(zip(suggestion.steps, purposes, strict=True)):
        latest, *earlier = dict.fromkeys(occasion.steps[number] for occasion in suggestion.evidence)
        blocks += [
            f"## {number + 1}. {inline(step)}",
            inline(clip(purpose, 300)),
            fenced(latest, "sh" if suggestion.source == "session" else "text"),
            f"This varies; at other times it was {', '.join(map(code, earlier[:2]))}." if earlier else "",
        ]
    meta = {"name": name, "description": clip(re.sub("[<>]", "", description), 1024)}
    return front_matter.dump(meta, "\n\n".join(filter(None, blocks)) + "\n").decode()
