"""Background work on sessions."""

from lib.work.tasks import Chore, Handler, Priority, Task
from session.capture.source import RECORD, SUMMARIZE, SWEEP_SECONDS

TASKS: list[Task] = [
    Chore("session.capture.inbox:collect", Priority.INBOX),
    Chore("session.capture.sweep:sweep", Priority.INBOX, every=SWEEP_SECONDS),
    Chore("lib.model:drop_moot_alerts", Priority.INBOX),
    Handler(RECORD, "session.capture.recorder:run", Priority.CAPTURE),
    Handler("session.again", "session.summary.regenerate:run", Priority.CAPTURE),  # queued by wiki/enqueue.py
    Handler(SUMMARIZE, "session.summary.reporting:run", Priority.SUMMARIZE, calls_model=True),
]
