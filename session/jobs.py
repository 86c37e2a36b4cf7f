"""Background work on sessions."""

from lib.work.tasks import Chore, Handler, Priority, Task
from session.source import RECORD, SUMMARIZE, SWEEP_SECONDS

TASKS: list[Task] = [
    Chore("session.inbox:collect", Priority.INBOX),
    Chore("session.sweep:sweep", Priority.INBOX, every=SWEEP_SECONDS),
    Chore("lib.model:drop_moot_alerts", Priority.INBOX),
    Handler(RECORD, "session.recorder:run", Priority.CAPTURE),
    Handler("session.again", "session.regenerate:run", Priority.CAPTURE),  # queued by wiki/enqueue.py
    Handler(SUMMARIZE, "session.reporting:run", Priority.SUMMARIZE, calls_model=True),
]
