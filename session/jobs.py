"""Background work on sessions."""

from lib.tasks import Chore, Handler, Priority, Task
from session.source import RECORD, SUMMARIZE

TASKS: list[Task] = [
    Chore("session.inbox:collect", Priority.INBOX),
    Chore("session.sweep:sweep", Priority.INBOX, every=300),
    Handler(RECORD, "session.recorder:run", Priority.CAPTURE),
    Handler(SUMMARIZE, "session.reporting:run", Priority.SUMMARIZE, calls_model=True),
]
