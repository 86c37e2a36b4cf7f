"""Background work on suggestions."""

from lib.work.tasks import Chore, Priority, Task

TASKS: list[Task] = [
    Chore("recall.suggest.index:follow", Priority.POLISH),
    Chore("recall.suggest.index:refresh", Priority.IDLE, every=3600),
]
