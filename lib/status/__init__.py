"""Is recording alive, and what waits?"""

from lib.status.gathering import gather, glance
from lib.status.wording import lines

__all__ = ["gather", "glance", "lines"]
