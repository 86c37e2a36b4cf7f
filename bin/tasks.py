"""The list of all background work. Within a priority, the earlier task goes first."""

from forget import retention
from lib import launcher, model
from lib.catalog.derived import Derived
from lib.memory import Memory
from lib.privacy import purge_state
from lib.store import freshness, permissions, publishing, remount, scanning, vanishing
from lib.work.queue import Job
from lib.work.tasks import Chore, Handler, Priority, Task
from recall import briefs
from recall.derived import DERIVED
from recall.search.semantic import vectors
from recall.suggest import index as suggestions
from recording.activity import jobs as activity_jobs
from recording.entries import series
from session import renewal
from session.capture import inbox, source, sweep
from wiki import jobs as wiki_jobs
from wiki.extraction import extractor, overviews
from wiki.knowledge import reconciling
from wiki.pages import engine
from wiki.people import verifying
from wiki.periods import background as period_jobs
from wiki.periods import upkeep as period_upkeep
from wiki.user_edits import conflict_copies

_SLICE_SECONDS = 1


def _updating(derived: Derived) -> Chore:
    """The chore that updates derived data, a slice at a time, so that capture can come in between."""

    def update(memory: Memory) -> bool:
        return derived.update(memory, _SLICE_SECONDS)

    return Chore(update, Priority.INDEX)


def _publish(memory: Memory) -> bool:
    return publishing.publish_waiting(memory, _join_snapshots)


# Most runs have nothing for the following to do, so each imports its code only when it is needed.


def _record_session(memory: Memory, job: Job) -> None:
    from session.capture import recorder

    recorder.run(memory, job)


def _summarize_session(memory: Memory, job: Job) -> None:
    from session.summary import reporting

    reporting.run(memory, job)


def _summarize_session_again(memory: Memory, job: Job) -> None:
    from session.summary import regenerate

    regenerate.run(memory, job)


def _record_activity(memory: Memory, job: Job) -> None:
    from recording.activity import recorder

    recorder.run(memory, job)


def _summarize_activity(memory: Memory, job: Job) -> None:
    from recording.activity import summaries

    summaries.run(memory, job)


def _join_snapshots(memory: Memory, staged: bytes, stored: bytes) -> bytes:
    from session.capture import conflicts

    return conflicts.join(memory, staged, stored)


def _purge(memory: Memory) -> bool:
    if not purge_state.has_tombstones(memory.db):
        return False
    from forget import purge

    return purge.run(memory)


def _look_for_copies(memory: Memory) -> bool:
    if not purge_state.has_tombstones(memory.db):
        return False
    from forget import purge

    return purge.look_for_copies(memory)


TASKS: list[Task] = [
    Chore(inbox.collect, Priority.INBOX),
    Chore(sweep.sweep, Priority.INBOX, every=source.SWEEP_SECONDS),
    Chore(model.drop_moot_alerts, Priority.INBOX),
    Chore(series.expire, Priority.PURGE, every=3600),
    Chore(_purge, Priority.PURGE),
    Chore(launcher.follow_update, Priority.CAPTURE),
    Handler(source.RECORD, _record_session, Priority.CAPTURE),
    Handler(wiki_jobs.SUMMARIZE_AGAIN, _summarize_session_again, Priority.CAPTURE),
    Chore(remount.remount, Priority.PUBLISH, every=300),
    Chore(_publish, Priority.PUBLISH),
    Chore(scanning.scan_when_rested, Priority.SCAN, every=freshness.SCAN_EVERY_SECONDS),
    Chore(vanishing.review, Priority.SCAN),
    # Activity is read after the scan, so that other machines' tombstones are known.
    Chore(activity_jobs.look, Priority.INDEX, every=activity_jobs.EVERY_SECONDS),
    Handler(activity_jobs.READ, _record_activity, Priority.INDEX),
    *map(_updating, DERIVED),
    Chore(extractor.plan, Priority.INDEX),
    Chore(_look_for_copies, Priority.INDEX, every=900),
    Chore(retention.expire_snapshots, Priority.INDEX, every=3600),
    Handler(source.SUMMARIZE, _summarize_session, Priority.SUMMARIZE, calls_model=True),
    Handler(wiki_jobs.READ, extractor.extract, Priority.READ, calls_model=True),
    Handler(wiki_jobs.SUMMARIZE_PERIOD, period_jobs.run, Priority.READ, calls_model=True, max_tries=3),
    # Reconciling comes after all summaries and readings, so that a backlog is taken in the order of the work.
    Chore(reconciling.plan, Priority.READ),
    Handler(reconciling.RECONCILE, reconciling.run, Priority.READ, calls_model=True),
    Chore(engine.render_unless_held, Priority.RENDER),
    Handler(activity_jobs.SUMMARIZE, _summarize_activity, Priority.POLISH, calls_model=True, max_tries=3),
    Chore(conflict_copies.take_notes, Priority.POLISH, every=900),
    Handler(wiki_jobs.OVERVIEW, overviews.write, Priority.POLISH, calls_model=True),
    Handler(wiki_jobs.VERIFY, verifying.run, Priority.POLISH, calls_model=True),
    Chore(period_upkeep.queue_due, Priority.POLISH, every=60),
    Chore(renewal.renew, Priority.IDLE),
    Chore(vectors.embed, Priority.IDLE),
    Chore(briefs.prepare, Priority.IDLE, every=60),
    Chore(permissions.keep_private, Priority.IDLE, every=3600),
    Chore(suggestions.refresh, Priority.IDLE, every=3600),
]
