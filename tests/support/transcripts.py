"""Invented Claude Code sessions, and the recorded ones."""

import json
from datetime import UTC, datetime

from lib.privacy.gate import Gate
from session import readers
from session.capture import turns
from tests.support.machine import DATA

OPEN = Gate(frozenset(), frozenset(), ())
START = datetime(2026, 3, 1, 23, 58, tzinfo=UTC).timestamp()


def recorded(part):
    return next(path for path in DATA.glob("recorded/**/*.jsonl") if part in path.name)


def call(name, result="", **given):
    return name, given, result


def write_session(path, *steps):
    """A step is a prompt, `> a reply`, or a call. Record N is `rN`, N minutes after START."""
    contents = []
    for step in steps:
        if isinstance(step, tuple):
            name = f"call{len(contents)}"
            contents.append(("assistant", [{"type": "tool_use", "id": name, "name": step[0], "input": step[1]}]))
            contents.append(("user", [{"type": "tool_result", "tool_use_id": name, "content": step[2]}]))
        else:
            contents.append(("assistant" if step.startswith("> ") else "user", step.removeprefix("> ")))
    with path.open("w") as file:
        for n, (role, content) in enumerate(contents):
            time = datetime.fromtimestamp(START + 60 * n, UTC).isoformat()
            record = {"type": role, "uuid": f"r{n}", "sessionId": "invented", "timestamp": time, "cwd": "/src/shop"}
            print(json.dumps(record | {"message": {"id": f"m{n}", "role": role, "content": content}}), file=file)
    return path


def turns_of(path, gate=OPEN, session=""):
    return list(turns.read(readers.open_transcript(path, session), gate))


def events_of(path, kind=object, session=""):
    return [event for turn in turns_of(path, session=session) for event in turn.events if isinstance(event, kind)]
