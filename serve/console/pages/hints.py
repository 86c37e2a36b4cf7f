"""The hints that agents were given on this machine."""

import time

from starlette.responses import Response

from recall.hints import given
from serve.console.visit import Visit
from wiki.knowledge import statements

_LISTED = 200


def listing(visit: Visit) -> Response:
    """Lists the latest hints. Their words are looked up now, so what was forgotten since is not shown."""
    memory, hints = visit.memory, given.recent(visit.memory, time.time())
    rows = [
        (hint, memory.visible.get(hint.source), next(iter(statements.of_item(memory, hint.item)), None))
        for hint in hints[:_LISTED]
    ]
    return visit.show("hints", rows=rows, count=len(hints), days=given.KEPT_DAYS, kinds=memory.config.hints)
