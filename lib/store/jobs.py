"""Background work on the store itself."""

from lib.store.freshness import SCAN_EVERY_SECONDS
from lib.work.tasks import Chore, Priority, Task

TASKS: list[Task] = [
    Chore("lib.launcher:follow_update", Priority.CAPTURE),
    Chore("lib.store.remount:remount", Priority.PUBLISH, every=300),
    Chore("lib.store.publishing:publish_waiting", Priority.PUBLISH),
    Chore("lib.store.scanning:scan_when_rested", Priority.SCAN, every=SCAN_EVERY_SECONDS),
    Chore("lib.store.vanishing:review", Priority.SCAN),
]
