"""Saving, forgetting and a model that repeats what it is told, all in the test's own process."""

import io
import json
import re
import time
from contextlib import redirect_stderr, redirect_stdout

from bin import cli
from bin.drain import drain
from bin.tasks import TASKS
from forget import forgetting, selection
from recording import records
from session.capture import inbox
from session.readers import lines

MARKED = re.compile(r"\bzq[a-z]+")
"""Tests spell the words that they follow like this."""


def forget(machine, *episodes, agent=False, **selectors):
    """Returns the plan, and whether the store's part was done."""
    with machine.memory(agent=agent) as memory:
        forgetting.look(memory, settle=True)
        plan = selection.plan(memory, selection.Selection(episodes=episodes, **selectors))
        return plan, forgetting.apply(memory, plan)


def pause(machine, since, until):
    """Makes it as if recording had been paused between these times."""
    (machine.places.state / "pauses.json").write_text(json.dumps([[since, until]]))


def stored(machine):
    """The text of the store's episodes and snapshots."""
    files = [file for file in machine.store.glob("raw/**/*") if file.is_file()]
    return b"".join(line for file in files for line in lines.read(file)).decode()


def save(machine, text, kind="diary", date="", **meta):
    with machine.memory() as memory:
        now = records.now(memory)
        when, dates = records.dated(memory, date, now)
        meta = {"title": text[:40], **dates, **records.fresh(now), **meta}
        return records.save(memory, records.new(kind, when, text[:40], meta, text + "\n"))


def announce(session):
    """What the Stop hook leads to, without its process."""
    with session.machine.memory() as memory:
        inbox.accept(memory, "Stop", json.loads(session.payload()), time.time())


def record(session):
    announce(session)
    return session.machine.flush()


def capture(session):
    """Records and summarizes it into staging, and leaves all other work to a later flush."""
    announce(session)
    with session.machine.memory(ignore_timers=True) as memory:
        assert drain(memory, [task for task in TASKS if "session" in task.run.__module__ + task.run.__name__]) == []


def command(*words, code=0):
    """What `episodic` prints on the `machine` fixture, errors included, without the cost of starting it."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(printed), redirect_stderr(printed):
        try:
            status = cli.run(list(map(str, words)))
        except SystemExit as ended:
            status = ended.code
    text = printed.buffer.getvalue().decode()
    assert status == code, text
    return text


def parrot(call, known=False):
    """Puts every marked word into each part of its answer; with `known`, also those of what it was shown as known."""
    own = re.sub(r"<known>.*?</known>|^Known.*?\n\n", "", call.text, flags=re.DOTALL | re.MULTILINE)
    said = " ".join(dict.fromkeys(MARKED.findall(call.text if known else own))) or "nothing"
    return {
        "title": f"About {said}"[:80],
        "overview": f"It was about {said}.",
        "summary": f"It was about {said}.",
        "done": [f"Did {said}"],
        "open_threads": [f"Finish {said}"],
        "knowledge": [{"kind": "fact", "text": f"Remember {said}"}],
        "glossary": [{"term": said.split()[-1], "definition": f"See {said}"}],
        "keywords": said.split(),
    }
