"""The least that a reader can be. An invented agent writes lines such as {"toy": "asks", "at": 1, "text": "…"}."""

from pathlib import Path

from session.events import Prompt, Reply, Transcript
from session.readers import lines
from session.readers.found import in_files


def recognises(record):
    return "toy" in record


def files():
    return Path.home().glob(".toy/*.jsonl")


def sessions(paths):
    for path in paths:
        yield from in_files("toy", path, path.stem)


def read(found, outputs):
    def events():
        for number, line in enumerate(filter(recognises, lines.objects(lines.read(found.path)))):
            kind = Prompt if line["toy"] == "asks" else Reply
            yield kind(id=f"{found.session}:{number}", at=line["at"], text=line["text"])

    return Transcript("toy", found.session, found.path, events)
