"""Suggestions: how often a simulated week is read exactly right, and what 10,000 sessions cost.

A week (tests/support/activity.py) has twenty sittings of trivia, routine loops and unrelated chores in random order.
One workflow of commands and one of apps and pages are planted three times each. The weeks' seeds are used here only.
For speed, the steps of 10,000 such sessions are put straight into the catalog, as if each snapshot had been read.
"""

import time

from lib import database
from recall.suggest import index, steps, suggestions
from tests.benchmarks.harness import Figure, machine_in
from tests.support.activity import INVOICING, RELEASE, week

SEEDS = range(1000, 1200)


def _commands(lines):
    return [step for line in lines for step in steps.of_command_line(line)]


def _found(runs):
    names = [[step.name for step in run] for run in runs]
    for workflow in index.workflows(names, {step.name for run in runs for step in run if step.routine}):
        run, positions = next(iter(workflow.occasions.items()))
        yield [names[run][at] for at in positions]


def _suggested(sittings):
    screens = [[step for screen in shown if (step := steps.of_document(*screen))] for _, _, shown in sittings]
    return [*_found([_commands(lines) for _, lines, _ in sittings]), *_found(screens)]


def _has_both(found):
    return all(any("\n".join(planted) in "\n".join(names) for names in found) for planted in (RELEASE, INVOICING))


def measure(scratch):
    planted, plain = ([_suggested(list(week(seed, plant))) for seed in SEEDS] for plant in (True, False))
    for name, count in {
        "weeks in which both workflows are found": sum(map(_has_both, planted)),
        "weeks with exactly those two, step for step": sum(found == [RELEASE, INVOICING] for found in planted),
        "weeks with nothing planted and nothing suggested": plain.count([]),
    }.items():
        yield Figure(name, 100 * count / len(SEEDS), "%")
    with machine_in(scratch) as machine, machine.memory() as memory:
        index.STEPS.prepare(memory)
        rows = (
            (
                f"{seed}-{start}",
                number,
                "session",
                f"{seed}-{start}",
                start + seed * 604800 + number,
                step.name,
                step.routine,
                step.example,
            )
            for seed in range(500)
            for start, lines, _ in week(seed)
            for number, step in enumerate(_commands(lines))
        )
        with database.transaction(memory.db):
            memory.db.executemany("INSERT INTO suggest_steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            index._WORKFLOWS.mark(memory.db, [""])
        for name in ("after a change", "with no change"):
            started = time.process_time()
            suggestions.current(memory)
            yield Figure(f"suggesting at 10,000 sessions, {name}, CPU", time.process_time() - started, "s")
