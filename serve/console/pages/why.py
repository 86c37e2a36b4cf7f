"""`why`: the sessions that wrote some code on the server's machine."""

import os

from starlette.responses import Response

from lib.errors import BadInput
from recall.why import answers
from serve.console.visit import Visit

_SESSIONS = 10


def _answers(visit: Visit) -> list[answers.Answer]:
    target, folder = os.path.expanduser(visit["target"]), os.path.expanduser(visit["folder"])
    if not folder and os.path.isabs(target):
        folder = os.path.dirname(target)
    if not (os.path.isabs(folder) and os.path.isdir(folder)):
        raise BadInput("Give the full path of the repository's folder, on the machine that this server runs on.")
    return answers.why(visit.memory, target, folder, _SESSIONS)


def why(visit: Visit) -> Response:
    try:
        return visit.show("why", answers=_answers(visit) if visit["target"] else None, unknown=answers.UNKNOWN)
    except BadInput as error:
        return visit.show("why", error, answers=None)
