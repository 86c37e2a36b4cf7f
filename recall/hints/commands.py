"""The `hint` command."""

import json
import os
import sys

from lib.errors import Problem
from lib.memory import Memory
from lib.model.call import OWN_CALL_VARIABLE
from lib.output import warn


def hint() -> None:
    """Read a hook's payload on standard input, and print the hook's answer if a hint applies.

    The setting `hints` lists the kinds that are on.
    """
    from recall.hints import choosing

    # Errors are warnings here, since exit status 2 would block the client that runs this as a hook.
    try:
        payload = dict(json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace")))
    except (ValueError, TypeError, RecursionError):
        warn("The payload is not a JSON object; pass one with `hook_event_name`, `session_id` and `cwd`.")
        return
    try:
        with Memory(agent=True) as memory:
            if not memory.config.hints:
                warn("Hints are off; turn them on with `episodic config set hints branch,error`.")
            elif not os.environ.get(OWN_CALL_VARIABLE) and (found := choosing.hint(memory, payload)):
                print(choosing.hook_output(payload["hook_event_name"], found))
    except Problem as problem:
        warn(str(problem))
