"""Background work on typed entries."""

from lib.work.tasks import Chore, Priority, Task

TASKS: list[Task] = [Chore("recording.entries.series:expire", Priority.PURGE, every=3600)]
