"""Background work."""

from lib.tasks import Chore, Handler, Priority, Task

KIND = "period-summary"

TASKS: list[Task] = [
    Chore("wiki.periods.upkeep:catch_up", Priority.INDEX),
    Handler(KIND, "wiki.periods.background:run", Priority.READ, calls_model=True, max_tries=3),
    Chore("wiki.periods.upkeep:queue_due", Priority.POLISH, every=60),
]
