"""Whether the wiki's cost per episode stays flat, and its pages bounded.

Input: 500 invented minutes are all about one person and one organisation. The ten up to the 50th and the ten up to the
500th are saved and flushed one by one against the mock model, and the characters of all their prompts, overviews
included, are compared. The others are put in the store as another machine would leave them, already read.

Time: two stores are filled with minutes (three of 199 people each) and sessions of one project. One more of each is
then saved and flushed in this process, which includes a scan of the whole store. "Pages only" is the same without the
scan and the other parts' work.
"""

import itertools
import os
import time
from datetime import UTC

import msgspec

from lib.formats import episode_file, front_matter
from lib.formats.facts import Fact
from lib.store import scanning
from tests.benchmarks.harness import Figure, machine_in, median_seconds
from tests.support.model import Model
from tests.support.wiki import pages, record, save
from wiki import upkeep
from wiki.extraction import answers

ANSWER = {
    "summary": "The cut-off moves to ten.",
    "overview": "Runs the warehouse.",
    "people": [{"name": "Dana Whitlock", "company": "Acme", "context": "Asked for an alert on lag."}],
    "orgs": [{"name": "Acme", "context": "Moves its cut-off."}],
}


def _put(machine, path, data):
    (file := machine.store / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    os.utime(file, (0, 0))


def _put_read(machine, number):
    path, meta, body = record(number, participants=["Dana Whitlock"])
    _put(machine, path, data := front_matter.dump(meta, body))
    episode = episode_file.parse(path, data, UTC)
    name, inputs = answers.extraction_name(episode, 0), {episode.id: episode.fingerprint}
    fact = Fact(type="account", subject=episode.id, fingerprint=name, inputs=inputs, host="0", at=0, answer=ANSWER)
    _put(machine, fact.path, msgspec.json.encode(fact))


def _input(scratch):
    model, sizes = Model(), []
    model.answer = ANSWER
    with machine_in(scratch) as machine:
        machine.use_model(model)
        for first, last in ((1, 50), (51, 500)):
            for number in range(first, last - 9):
                _put_read(machine, number)
            machine.flush()
            model.calls.clear()
            for number in range(last - 9, last + 1):
                save(machine, number, participants=["Dana Whitlock"])
                machine.flush()
            sizes.append(sum(len(str(call.body["messages"])) for call in model.calls))
    model.close()
    yield Figure("Model input, 500th episode over 50th", sizes[1] / sizes[0], "×", at_most=1.5)


def _details(number):
    if number % 2:
        return {"kind": "session", "project": "shop"}
    return {"participants": [f"Person Number{(number * step) % 199}" for step in (1, 7, 31)]}


def _fill(machine, count):
    """Returns the seconds that making every page took."""
    for number in range(count):
        path, meta, body = record(number, **_details(number))
        _put(machine, path, front_matter.dump(meta, body))
    with machine.memory(ignore_timers=True) as memory:
        scanning.scan(memory)
        started = time.perf_counter()
        upkeep.catch_up(memory)
    return time.perf_counter() - started


def _adder(machine, numbers, finish):
    def add():
        for number in itertools.islice(numbers, 2):
            save(machine, number, **_details(number))
        finish(machine)

    return add


def _only_the_wiki(machine):
    with machine.memory() as memory:
        upkeep.catch_up(memory)


def _time(scratch):
    with machine_in(scratch / "small") as small, machine_in(scratch / "large") as large:
        _fill(small, 1000)
        yield Figure("Making every page of 10,000 episodes", _fill(large, 10_000), "s")
        yield Figure("Largest of those pages", max(len(text.encode()) for text in pages(large).values()) / 1024, "KiB")
        stores = ((small, itertools.count(1000)), (large, itertools.count(10_000)))
        for name, finish in (("pages only", _only_the_wiki), ("whole flush", lambda machine: machine.flush())):
            finish(small), finish(large)
            few, many = median_seconds(*(_adder(machine, numbers, finish) for machine, numbers in stores), rounds=5)
            yield Figure(f"Adding to 10,000 episodes, {name}", many, "s")
            yield Figure(f"Adding to 10,000 over adding to 1,000, {name}", many / few, "×", at_most=2)


def measure(scratch):
    yield from _input(scratch / "input")
    yield from _time(scratch)
