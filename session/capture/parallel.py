"""Reads many transcripts ahead of their saving, in other processes where there is enough work for that."""

import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress

from lib.errors import StoreAway
from lib.memory import Memory
from lib.places import Places
from session.capture import preparing
from session.capture.source import Source
from session.readers import Found

Batch = list[tuple[Found, preparing.Prepared | None]]
"""A session that could not be read ahead has None. Recording it in the usual way then shows why."""

_BATCH_SESSIONS = 100
_BATCH_BYTES = 8 * 2**20
_LEAST_BATCHES = 3
"""With fewer, starting the processes takes longer than they save."""
_MOST_PROCESSES = 4


def _batches(sessions: Sequence[Found]) -> Iterator[list[Found]]:
    batch, size = list[Found](), 0
    for found in sessions:
        batch.append(found)
        with suppress(OSError):
            size += found.part[2] if found.part else found.path.stat().st_size
        if len(batch) == _BATCH_SESSIONS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read(memory: Memory, sessions: list[Found]) -> Batch:
    batch: Batch = []
    for found in sessions:
        try:
            batch.append((found, preparing.prepare(memory, Source.found(found), found)))
        except StoreAway as away:
            memory.away = away
            batch.append((found, None))
    return batch


def _start_process() -> None:
    """Leaves Ctrl-C to the parent, and ends this process when the parent ends, however that happens."""
    import multiprocessing

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _read_in_process(places: Places, store: str, sessions: list[Found]) -> Batch:
    with Memory(places, agent=False, store=store) as memory:
        memory.away = StoreAway("Only the importing process reaches the store.")
        return _read(memory, sessions)


def read_ahead(memory: Memory, sessions: Sequence[Found]) -> Iterator[Batch]:
    """Yields the sessions in batches, in order. Only a few batches are held in memory at a time."""
    waiting = deque(_batches(sessions))
    if len(waiting) >= _LEAST_BATCHES and (os.cpu_count() or 1) > 1:
        with suppress(OSError, NotImplementedError, BrokenExecutor):  # a sandbox may forbid processes or semaphores
            yield from _in_processes(memory, waiting)
    for batch in waiting:
        yield _read(memory, batch)


def _in_processes(memory: Memory, waiting: deque[list[Found]]) -> Iterator[Batch]:
    """Removes each batch from `waiting` once it has been read."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    count = min(os.cpu_count() or 1, _MOST_PROCESSES)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_process)
    running: deque[Future[Batch]] = deque()
    try:
        while waiting:
            while len(running) < min(3 * count, len(waiting)):
                running.append(pool.submit(_read_in_process, memory.places, str(memory.root), waiting[len(running)]))
            batch = running.popleft().result()
            waiting.popleft()
            yield batch
    finally:
        pool.shutdown(cancel_futures=True)
