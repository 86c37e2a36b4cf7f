"""Background work on the store itself."""

from lib.freshness import SCAN_EVERY_SECONDS
from lib.tasks import Chore, Priority, Task

TASKS: list[Task] = [
    Chore("lib.launcher:follow_update", Priority.CAPTURE),
    Chore("lib.remount:remount", Priority.PUBLISH, every=300),
    Chore("lib.publishing:publish_waiting", Priority.PUBLISH),
    Chore("lib.scanning:scan_when_rested", Priority.SCAN, every=SCAN_EVERY_SECONDS),
]
