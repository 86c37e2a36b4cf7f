"""Background work on the search index."""

from lib.tasks import Chore, Priority, Task

TASKS: list[Task] = [
    Chore("recall.search.index:follow", Priority.INDEX),
]
