"""Summarized sessions, put straight into a machine's memory."""

import msgspec

from lib.dates import clock
from lib.formats import layout
from lib.formats.segments import Segment, Summary
from lib.store import saving
from lib.text import fingerprint

DAY = 86400
FIRST_DAY = 1_780_000_000


def lesson(text, kind="fact", **rest):
    return {"kind": kind, "text": text, **rest}


def save_session(memory, name, day, *summaries, project="shop", body="", isolated=False, **meta):
    """A segment for each summary, a day apart. Saving the same name again makes a revision. Returns its id.

    Only an `isolated` one is reconciled; the others are as 4.0.0 stored them.
    """
    episode, start, names = layout.session_id("claude", name), FIRST_DAY + day * DAY, []
    for number, said in enumerate(summaries):
        summary = msgspec.convert({"title": name, "overview": "", **said}, Summary)
        at = start + number * DAY
        names.append(fingerprint(name, str(number), msgspec.json.encode(summary)))
        segment = Segment(
            start=at, end=at + 60, turns=(f"{name}-{number}",), events=1, isolated=isolated, summary=summary
        )
        saving.save_fact(memory, episode, names[-1], {episode: ""}, segment)
    front = {
        "kind": "session",
        "id": episode,
        "title": name,
        "session_id": name,
        "agent": "claude",
        "project": project,
        "started_at": clock.iso(start, memory.zone),
        "ended_at": clock.iso(start + max(len(summaries) - 1, 0) * DAY + 60, memory.zone),
        "summary": "model",
        "segments": names,
    }
    path = f"raw/session/{clock.day(start, memory.zone)}/120000_{memory.host}_{episode[:8]}.md"
    saving.save_episode(memory, path, front | meta, f"# {name}\n\n## Overview\n\n{body or name}\n")
    return episode


def teach(machine, name, day, *summaries, **options):
    with machine.memory() as memory:
        return save_session(memory, name, day, *summaries, **options)


def remove(machine, name):
    """Deletes a session's published files, as a user might by hand."""
    for file in machine.store.glob(f"raw/session/*/*_{layout.session_id('claude', name)[:8]}*.md"):
        file.unlink()
    machine.flush()
