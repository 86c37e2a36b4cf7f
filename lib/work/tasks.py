"""How a part describes its background work to the worker. `bin/tasks.py` lists all of it."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from lib.local_values import Key
from lib.memory import Memory
from lib.work.queue import MAX_TRIES, Job

LAST_RUN = Key("chore/", float, 0.0)
"""When each chore that has `every` last ran, by the chore's name."""


class Priority(IntEnum):
    """The worker always does the first thing that is ready, in this order."""

    INBOX = 0
    PURGE = 1
    CAPTURE = 2
    PUBLISH = 3
    SCAN = 4
    INDEX = 5
    SUMMARIZE = 6
    READ = 7
    RENDER = 8
    POLISH = 9
    IDLE = 10


class Chore(NamedTuple):
    """`run(memory) -> bool` looks for work by itself, and does one slice of it.

    It runs when the worker starts or is woken, and again after any job, or any chore that returned True. So it
    must be cheap, and return False, when there is nothing to do. With `every`, it runs instead at most once in that
    many seconds, and once in each flush. A chore never keeps the worker awake; a queued job does.
    """

    run: Callable[[Memory], bool]
    priority: Priority
    every: float | None = None

    @property
    def name(self) -> str:
        return f"{self.run.__module__}:{self.run.__name__}"


class Handler(NamedTuple):
    """`run(memory, job) -> None` does one job, and is safe to run twice.

    An exception uses a try, except for Later, StoreAway, and a model that is logged out or over its limit.
    A long job does a slice and queues itself again.
    """

    kind: str
    run: Callable[[Memory, Job], None]
    priority: Priority
    calls_model: bool = False
    max_tries: int = MAX_TRIES


Task = Chore | Handler


class Later(Exception):
    """The job is not ready; no try is used."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
