"""Background work on the search index."""

from lib.work.tasks import Chore, Priority, Task

TASKS: list[Task] = [
    Chore("recall.search.index:follow", Priority.INDEX),
    Chore("recall.search.semantic.vectors:embed", Priority.IDLE),
    Chore("recall.briefs:follow", Priority.INDEX),
    Chore("recall.briefs:prepare", Priority.IDLE, every=60),
]
