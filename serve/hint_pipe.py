"""Answers the hint hook from a thread of the MCP server, so that no Python has to start for a hint.

The server reads the named pipe `hints/server.PID`. The hook saves its payload as `hints/ask.ID`, writes a line with the
ID and its MEMORIES_DIR to the pipe, and reads one line from its own pipe, `hints/answer.ID`.

The clients' `mcp_tool` hooks are not used: Claude Code shows an error for each one while the server is not connected.
"""

import atexit
import json
import os
import select
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path

from lib import config, health
from lib.errors import Problem
from lib.memory import Memory
from lib.places import Places

_CHECK_SECONDS = 5
_LEFTOVER_SECONDS = 60


def start(places: Places) -> None:
    """Starts answering, if any kind of hint is on. Otherwise there is no pipe, and the hook ends at once."""
    with suppress(Problem):  # `doctor` reports broken settings
        if config.load(places.config).hints:
            pipe = places.state / "hints" / f"server.{os.getpid()}"
            atexit.register(pipe.unlink, missing_ok=True)
            threading.Thread(target=_listen, args=(places, pipe), daemon=True).start()


def _listen(places: Places, pipe: Path) -> None:
    while True:
        try:
            _prepare(places, pipe)
            # A hook that got no answer in time removes the pipe, so that no other hook waits for a busy server.
            with open(os.open(pipe, os.O_RDWR), "rb", buffering=0) as requests:
                while pipe.is_fifo():
                    if select.select([requests], [], [], _CHECK_SECONDS)[0]:
                        for line in os.fsdecode(requests.read(65536)).splitlines():
                            _answer(places, pipe.parent, *line.partition(" ")[::2])
        except (Problem, OSError, sqlite3.Error):
            with suppress(OSError):
                pipe.unlink()
            time.sleep(_CHECK_SECONDS)


def _prepare(places: Places, pipe: Path) -> None:
    """Does the slow work before the pipe appears, and removes what killed hooks and servers have left."""
    from lib.privacy.redaction import redact
    from recall.hints import choosing, index

    with Memory(places, agent=True) as memory:
        index.TRIGGERS.update(memory)
    redact(choosing.__doc__ or "")  # compiles its patterns
    pipe.parent.mkdir(mode=0o700, exist_ok=True)
    for file in pipe.parent.iterdir():
        with suppress(FileNotFoundError):
            if file == pipe or _is_left_over(file):
                file.unlink()
    os.mkfifo(pipe, 0o600)


def _is_left_over(file: Path) -> bool:
    if file.stat().st_mtime > time.time() - _LEFTOVER_SECONDS:
        return False
    try:
        os.close(os.open(file, os.O_WRONLY | os.O_NONBLOCK))  # fails for a pipe that nobody reads
    except OSError:
        return True
    return not file.is_fifo()


def _answer(places: Places, folder: Path, name: str, store: str) -> None:
    from recall.hints import choosing, payloads

    try:
        reply = os.open(folder / f"answer.{int(name)}", os.O_WRONLY | os.O_NONBLOCK)
    except (OSError, ValueError):
        return  # the hook has given up
    try:
        data = (ask := folder / f"ask.{name}").read_bytes()
        ask.unlink()
        payload, now = json.loads(data.decode("utf-8-sig", "replace")), time.time()
        with Memory(places, agent=True, store=store) as memory:
            occasion, found = payloads.read(payload), None
            if occasion:
                found = choosing.find(memory, occasion, now)
            # A prompt from the command line comes before any server is ready, so a later hook makes up for it.
            if not found and not (occasion and occasion.kind == "branch"):
                occasion = payloads.read(payload | {"hook_event_name": "UserPromptSubmit"})
                found = choosing.find(memory, occasion, now) if occasion else None
            os.write(reply, f"{choosing.hook_output(payload['hook_event_name'], found)}\n".encode())
            if occasion:
                choosing.note(memory, occasion, now, found)
    except Exception as error:  # a hint is never worth an error in the user's session
        health.log.warning("No hint could be given: %s", type(error).__name__)
        with suppress(OSError):
            os.write(reply, b"\n")
    finally:
        os.close(reply)
