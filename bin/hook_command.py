"""What `session/hook.py` runs."""

import json
import os
import sys

from bin.drain import drain
from bin.tasks import TASKS
from lib import locks
from lib.files import write_atomic
from lib.formats import layout
from lib.memory import Memory
from lib.model.call import OWN_CALL_VARIABLE
from lib.output import warn
from lib.places import places
from lib.work import wake
from lib.work.tasks import Priority
from session.capture import inbox
from session.summary import regenerate


def hook() -> None:
    """Take a hook's payload on standard input. With "source": "retry", write the session's report again now."""
    data = sys.stdin.buffer.read()
    try:
        payload = dict(json.loads(data.decode("utf-8-sig", "replace")))
    except (ValueError, TypeError, RecursionError):
        warn("The payload is not a JSON object; pass one with `session_id`, `cwd` and `transcript_path`.")
        return  # exit status 2 would block the client that runs this as a hook
    if payload.get("source") == "retry":
        _regenerate(payload)
    elif not os.environ.get(OWN_CALL_VARIABLE):
        event = payload.get("hook_event_name")
        name = event if event in ("SessionStart", "UserPromptSubmit", "SessionEnd") else "Stop"
        file = places().inbox / f"{name}.{layout.new_id()}"
        if store := os.environ.get("MEMORIES_DIR"):
            write_atomic(inbox.store_file(file), os.fsencode(store))
        write_atomic(file, data)
        wake.wake(places())


def _regenerate(payload: dict[str, object]) -> None:
    with Memory(agent=False) as memory:
        with locks.hold(memory.places.state, "work"):
            episode_id = regenerate.request(memory, payload)
        for trouble in drain(memory, [task for task in TASKS if task.priority <= Priority.SUMMARIZE]):
            warn(trouble)
        wake.wake(memory.places)
        if episode := memory.episodes.get(episode_id):
            print(memory.file_of(episode.path))
