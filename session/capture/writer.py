"""Saves a session's episode, unless the store already says the same."""

import time
from contextlib import suppress
from typing import Any

from lib.catalog import snapshots
from lib.dates import clock
from lib.errors import BadInput, StoreAway
from lib.formats import checks, episode_file, layout, segments
from lib.formats.digest import FORMAT, FORMAT_KEY
from lib.formats.episode import Episode
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.store import saving
from lib.text import one_line, slug
from session import introduction, project
from session.capture import digest, report, split_sessions, user_edits
from session.capture.outline import Outline
from session.capture.state import SessionState
from session.summary.summarizer import interleaved

_MOST_TAGS, _MOST_KEYWORDS, _MOST_SPANS = 5, 10, 1000
_MOST_CHECKS = 10
_READ_SECONDS = 2


def stored_snapshot(memory: Memory, episode_path: str) -> bytes | None:
    return snapshots.get(memory.db, layout.snapshot_path(episode_path))


def write_digest(memory: Memory, state: SessionState, outline: Outline, *, is_outdated: bool = False) -> None:
    """Saves a digest, unless the session has a summary that is not outdated."""
    existing = memory.episodes.get(state.id)
    withdraws = is_outdated or bool(existing and existing.is_withdrawn)
    if not existing or existing.is_digest or withdraws or existing.status == "superseded":
        _write(
            memory,
            state,
            outline,
            digest.digest(outline, memory.settings.language, memory.zone),
            {},
            withdraws=withdraws,
        )
    elif existing.host and state.is_automated != existing.is_automated:  # the summary stays, under the new mark
        latest = _latest(memory, existing)
        saving.save_episode(memory, state.path, latest.meta | {"automated": state.is_automated}, latest.body)


def write_report(memory: Memory, state: SessionState, outline: Outline, chain: dict[str, Segment]) -> str | None:
    """Saves the report. Returns its title, or None if nothing changed."""
    text = report.report(outline, list(chain.values()), memory.settings.language, memory.zone)
    return text.title if _write(memory, state, outline, text, chain) else None


def _write(
    memory: Memory,
    state: SessionState,
    outline: Outline,
    text: report.ReportText,
    chain: dict[str, Segment],
    *,
    withdraws: bool = False,
) -> bool:
    existing = memory.episodes.at(state.path)
    covers = int(outline.end), str(outline.messages), list(chain)
    is_marked_alike = existing and existing.is_automated == state.is_automated
    if (
        existing
        and is_marked_alike
        and covers == (existing.end, existing.text("message_count"), existing.items("segments"))
    ):
        return False
    meta = describe(memory, state, outline, text.title, chain) | ({"summary": "withdrawn"} if withdraws else {})
    meta, body = user_edits.with_hashes(meta, text.body), text.body
    if existing:
        existing = _latest(memory, existing)
        meta, body = user_edits.carried_over(existing, segments.of(memory.db, existing), meta, body)
    saving.save_episode(memory, state.path, meta, body)
    if state.parts and (whole := memory.episodes.at(state.path)):
        split_sessions.retire_parts(memory, state.parts, whole)
    return True


def _latest(memory: Memory, episode: Episode) -> Episode:
    """Rereads the episode, which may have been edited since the last scan. A slow store is not waited for."""
    with suppress(StoreAway, BadInput):
        if not episode.staged:
            share = memory.share(time.monotonic() + _READ_SECONDS)
            try:
                data = share.read(episode.path)
            finally:
                share.give_up_at = None
            return episode_file.parse(episode.path, data or b"", memory.zone)
    return episode


def describe(
    memory: Memory, state: SessionState, outline: Outline, title: str, chain: dict[str, Segment]
) -> dict[str, Any]:
    """Returns the episode's front matter."""
    zone, summaries = memory.zone, [segment.summary for segment in chain.values()]
    tags = interleaved(*([slug(tag, "") for tag in summary.tags] for summary in summaries))
    keywords = interleaved(*([one_line(word)[:80] for word in summary.keywords] for summary in summaries))
    return {
        "kind": "session",
        "session_id": state.session,
        "title": title,
        "project": project.claim(memory, state.repository),
        "cwd": outline.cwd or state.repository.root,
        "git_branch": outline.branch or "unknown",
        "started_at": clock.local(outline.start, zone),
        "ended_at": clock.local(outline.end, zone),
        "duration_minutes": int(outline.end - outline.start) // 60,
        "message_count": outline.messages,
        "model": next((name for name, count in outline.models.most_common(1) if count), "unknown"),
        "tags": tags[:_MOST_TAGS],
        "keywords": keywords[:_MOST_KEYWORDS],
        "source_jsonl": state.transcript,
        "source_snapshot": layout.snapshot_path(state.path) if memory.config.snapshots else None,
        "status": "active",
        "updated_at": clock.local(time.time(), zone),
        "confidence": round(sum(summary.confidence for summary in summaries) / len(summaries), 2) if chain else 0,
        "supersedes": None,
        "id": state.id,
        "agent": state.agent,
        "repository": state.repository.key,
        "summary": "model" if chain else "digest",
        "worked": [f"{clock.iso(start, zone)}/{clock.iso(end, zone)}" for start, end in outline.spans[-_MOST_SPANS:]],
        "commits": list(outline.commits)[-report.MOST_LINES :],
        "segments": list(chain),
        **({"automated": True} if state.is_automated else {}),
        **findings(outline, is_digest=not chain),
    }


def findings(outline: Outline, *, is_digest: bool) -> dict[str, Any]:
    """Returns the front matter that 4.0.0 did not write. Empty keys stay, or they would pass for the user's."""
    return {
        checks.KEY: sorted(outline.checks, key=len)[:_MOST_CHECKS],
        "plans": list(outline.approved)[-_MOST_CHECKS:],
        "about": next(filter(None, map(outline.about.get, introduction.FILES)), None),
        FORMAT_KEY: int(FORMAT) if is_digest else None,
    }
