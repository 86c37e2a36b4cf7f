"""Reports whether recording works, and what is waiting."""

from serve.status.gathering import gather, glance
from serve.status.wording import lines

__all__ = ["gather", "glance", "lines"]
