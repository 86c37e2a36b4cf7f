"""All background work. Each part lists its own; the worker sees only this."""

from forget import jobs as control_jobs
from lib.store import jobs as lib_jobs
from lib.work.tasks import Task
from recall import jobs as recall_jobs
from recall.suggest import jobs as suggest_jobs
from recording.activity import jobs as activity_jobs
from recording.entries import jobs as entry_jobs
from session import jobs as session_jobs
from wiki import jobs as wiki_jobs

_PARTS = (lib_jobs, session_jobs, entry_jobs, activity_jobs, wiki_jobs, recall_jobs, control_jobs, suggest_jobs)
TASKS: list[Task] = sorted((task for part in _PARTS for task in part.TASKS), key=lambda task: task.priority)
