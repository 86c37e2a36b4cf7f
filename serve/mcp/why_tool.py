"""The tool that traces code to the sessions that wrote it."""

import os

from lib.errors import BadInput
from lib.memory import Memory
from serve.mcp.declaring import START_FOLDER, Tools, declare

_MOST_SESSIONS = 5


def why(memory: Memory, target: str, folder: str = "") -> str:
    """The sessions that wrote some code, with the request and reason. target: FILE, FILE:LINE[-LINE] or a commit.
    folder: its repository; default where the client started."""
    from recall.why import answers  # its imports would slow the server's start

    folder = os.path.join(START_FOLDER.get(), os.path.expanduser(folder))
    if not os.path.isabs(folder) and not os.path.isabs(os.path.expanduser(target)):
        raise BadInput("The client's folder is not known; give the repository's absolute path as folder.")
    found = [answers.as_text(memory, one) for one in answers.why(memory, target, folder or "/", _MOST_SESSIONS)]
    return "\n\n".join([*found, "get_transcript opens a session at an offset."]) if found else answers.UNKNOWN


def register(tools: Tools) -> None:
    declare(tools, why)
