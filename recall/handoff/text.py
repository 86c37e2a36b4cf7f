"""Writes a handoff as Markdown of a bounded length."""

from itertools import zip_longest

from lib.text import clip, one_line
from recall.handoff.actions import Check
from recall.handoff.parts import Handoff, is_correction, shortened
from session.capture.own_traffic import HANDOFF_END, HANDOFF_START

MAX_CHARACTERS = 4000
_FILES_IN_A_LINE = 6
_INSTRUCTIONS = "The user's instructions and corrections"
_NEXT = "Where it stopped, and the next step"


def _check(check: Check) -> str:
    result = "passed" if check.passed else f"FAILED: {check.error}"
    return f"`{check.command}` {result}" + " (files were edited afterwards)" * check.edited_since


def _files(handoff: Handoff, in_a_line: int) -> list[str]:
    """Lists the files by state. What is not committed comes last, where it is least likely to be cut."""
    lines = []
    for state in ("outside the project", "no change left", "committed", "no commit seen", "uncommitted"):
        if paths := [clip(file.path, 100) for file in reversed(handoff.files) if file.state == state]:
            most = 2 if state == "outside the project" else in_a_line
            more = f", and {len(paths) - most} more" if len(paths) > most else ""
            is_away = handoff.other_machine and state == "no commit seen"
            label = state.capitalize() + ", so they may be only on the other machine" * is_away
            lines.append(f"{label}: {', '.join(paths[:most])}{more}")
    return lines


def _page(handoff: Handoff, sections: dict[str, list[str]], kept: set[tuple[str, int]]) -> str:
    place = " on another machine" * handoff.other_machine + f", branch {clip(handoff.branch, 100)}" * bool(
        handoff.branch
    )
    blocks = [
        f"{HANDOFF_START} {handoff.id}: {clip(handoff.title, 80)}\n"
        f"A record of work with {handoff.agent}{place}, until {handoff.ended_at[:16].replace('T', ' ')}. "
        "The files may have changed since."
    ]
    for heading, lines in sections.items():
        if shown := [f"- {one_line(line)}" for number, line in enumerate(lines) if (heading, number) in kept]:
            left_out = f" ({len(shown)} of {len(lines)})" if len(shown) < len(lines) else ""
            blocks.append("\n".join([f"## {heading}{left_out}", *shown]))
    return "\n\n".join([*blocks, f"{HANDOFF_END} `episodic extract {handoff.id} grep WORD` finds details."])


def _sections(handoff: Handoff, scale: float) -> dict[str, list[str]]:
    def cut(texts: list[str], limit: int, tail: int = 0) -> list[str]:
        return [shortened(text, int(limit * scale), int(tail * scale)) for text in texts if text]

    return {
        "Goal": cut([handoff.goal, handoff.overview], 600),
        "The latest plan": cut([handoff.plan], 500),
        _INSTRUCTIONS: cut(handoff.instructions, 240, 80),
        "Decided": cut(handoff.decisions, 240),
        "Done": cut(handoff.done, 260),
        "Commits": handoff.commits,
        "Tried and failed": handoff.failed,
        "Files changed": _files(handoff, int(_FILES_IN_A_LINE * scale)),
        "Last checks": list(map(_check, handoff.checks)),
        _NEXT: cut(handoff.next, 450, 200),
    }


def write(handoff: Handoff) -> str:
    """Returns as much as fits. Long texts are cut shorter until all lines fit, and only then are lines left out.

    For that the sections take turns, and each gives its latest lines, or its corrections, first.
    """
    for scale in (4, 3, 2, 1.5, 1.2, 1):
        sections = _sections(handoff, scale)
        order = {name: [(name, number) for number in reversed(range(len(lines)))] for name, lines in sections.items()}
        if len(page := _page(handoff, sections, {key for keys in order.values() for key in keys})) < MAX_CHARACTERS:
            return page
    order[_INSTRUCTIONS].sort(key=lambda key: not is_correction(handoff.instructions[key[1]]))
    first = [*order.pop("Goal")[::-1], *order[_NEXT][::-1][:2]]
    order[_NEXT] = order[_NEXT][::-1][2:]
    instructions = order.pop(_INSTRUCTIONS)  # they cannot be found again in the repository, so they get two turns
    rounds = zip_longest(instructions[::2], *reversed(order.values()), instructions[1::2])
    kept: set[tuple[str, int]] = set()
    for key in [*first, *(key for keys in rounds for key in keys if key)][:200]:
        if len(_page(handoff, sections, kept | {key})) < MAX_CHARACTERS:
            kept.add(key)
    return _page(handoff, sections, kept)
