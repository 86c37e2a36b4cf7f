"""Whether the wiki's cost per episode stays flat.

Invented minutes, all about one person and one organisation, are saved and flushed one by one against the mock model.
Input is the characters of every prompt, overviews included, averaged over the ten episodes up to the 50th and up to the
500th. For time, two stores are filled with minutes (three of 200 people each) and sessions of one project; one more of
each is then saved and flushed in this process, which includes a scan of the whole store. The wiki's own share is the
same without the scan and the other parts' work.
"""

import itertools
import os

from lib import front_matter
from tests.benchmarks.harness import Figure, machine_in, median_seconds
from tests.support.model import Model
from tests.support.wiki import record, save
from wiki import upkeep

ANSWER = {
    "summary": "The cut-off moves to ten.",
    "overview": "Runs the warehouse.",
    "people": [{"name": "Dana Whitlock", "company": "Acme", "context": "Asked for an alert on lag."}],
    "orgs": [{"name": "Acme", "context": "Moves its cut-off."}],
}


def _input(scratch):
    model, sizes = Model(), []
    model.answer = ANSWER
    with machine_in(scratch) as machine:
        machine.use_model(model)
        machine.configure(daily_call_limit=0)
        for number in range(1, 501):
            save(machine, number, participants=["Dana Whitlock"])
            if 40 <= number <= 50 or number >= 490:
                model.calls.clear()
                machine.flush()
                sizes.append(sum(len(str(call.body["messages"])) for call in model.calls))
    model.close()
    yield Figure("Model input, 500th episode over 50th", sum(sizes[12:]) / sum(sizes[1:11]), "×", at_most=1.5)


def _details(number):
    if number % 2:
        return {"kind": "session", "project": "shop"}
    return {"participants": [f"Person Number{(number * step) % 199}" for step in (1, 7, 31)]}


def _fill(machine, count):
    for number in range(count):
        path, meta, body = record(number, **_details(number))
        (file := machine.store / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(front_matter.dump(meta, body))
        os.utime(file, (0, 0))
    machine.flush()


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
        _fill(large, 10_000)
        stores = ((small, itertools.count(1000)), (large, itertools.count(10_000)))
        for name, finish in (("pages only", _only_the_wiki), ("whole flush", lambda machine: machine.flush())):
            few, many = median_seconds(*(_adder(machine, numbers, finish) for machine, numbers in stores))
            yield Figure(f"Adding to 10,000 episodes, {name}", many, "s")
            yield Figure(f"Adding to 10,000 over adding to 1,000, {name}", many / few, "×", at_most=2)


def measure(scratch):
    yield from _input(scratch / "input")
    yield from _time(scratch)
