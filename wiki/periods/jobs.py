"""Background work."""

from lib.tasks import Task

TASKS: list[Task] = []
