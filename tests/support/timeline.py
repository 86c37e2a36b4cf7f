"""Invented episodes at chosen times."""

from datetime import datetime

from lib.dates import clock
from lib.formats import layout
from lib.formats.segments import Segment, Summary
from lib.store import saving


def set_store(machine, timezone="UTC", private_kinds=(), language="en"):
    settings = f'timezone = "{timezone}"\nlanguage = "{language}"\nprivate_kinds = {list(private_kinds)}\n'
    (machine.store / "store.toml").write_text(settings)
    with machine.memory() as memory:
        memory.share()


def record(memory, when, body, kind="entry", **meta):
    """Saves an episode, by default a worklog entry, and returns its id."""
    moment = when if isinstance(when, datetime) else clock.local(clock.parse_moment(when, memory.zone), memory.zone)
    episode_id = layout.new_id()
    meta = {
        "kind": kind,
        "id": episode_id,
        "occurred_at": moment,
        **({"type": "worklog"} if kind == "entry" else {}),
    } | meta
    saving.save_episode(memory, layout.record_path(kind, moment, kind, episode_id), meta, body)
    return episode_id


def session(memory, stretches, project="shop", episode_id=None):
    """Saves or revises a session. `stretches` maps "START/END" to the fields of that segment's summary."""
    episode_id, names = episode_id or layout.new_id(), []
    for worked, fields in stretches.items():
        start, end = (clock.parse_moment(edge, memory.zone) for edge in worked.split("/"))
        summary = Summary(**{"title": "A session", "overview": "So far."} | fields)
        names.append(f"{int(start):016x}")
        segment = Segment(start=start, end=end, turns=(), events=0, summary=summary)
        saving.save_fact(memory, episode_id, names[-1], {episode_id: ""}, segment)
    first, last = next(iter(stretches)).split("/")[0], worked.split("/")[1]
    meta = {"kind": "session", "id": episode_id, "title": summary.title, "project": project, "git_branch": "main"}
    meta |= {"started_at": first, "ended_at": last, "worked": list(stretches), "segments": names, "summary": "model"}
    saving.save_episode(memory, f"raw/session/{first[:10]}/090000_{episode_id}.md", meta, f"Report {stretches}")
    return episode_id


def remove(machine, episode_id):
    """As a user who deletes the file would."""
    machine.flush()
    with machine.memory() as memory:
        (machine.store / memory.episodes.get(episode_id).path).unlink()
    machine.flush()
