"""Crashes, I/O errors and a hanging NAS: the long form of tests/lib/test_crashes.py and test_samba.py.

Kills: the real worker is forked from a process that has its code loaded, and gets SIGKILL at a seeded moment of its
life, while it publishes episodes and revisions, records sessions, and makes the index and the wiki. A round counts only
if the worker was still alive. Errors: each file operation of publishing an episode and its revision fails in turn, in
each of four manners. After every round each acknowledged version must be whole in staging or in the store; at the end
of each series a flush must leave each in the store once, in order, and once on its page.

Samba: three machines in three time zones, each with its own mount (rclone's SMB client) and real workers, save through
the command line at once. One mount's client is stopped for 30 of its saves. The model is a mock. Nobody types
on a page, so every note in the store is a false one, taken from a page that was read wrongly.

With SAMBA_SAVES set, only the Samba part runs, with that many saves:

    SAMBA_SAVES=3000 tests/benchmarks/run resilience
"""

import itertools
import os
import random
import sys
from collections import Counter
from contextlib import ExitStack, closing

from tests.benchmarks.harness import Figure, NotMeasured, machine_in
from tests.support import crashes, samba
from tests.support.crowd import crowd
from tests.support.machine import make_store
from tests.support.model import Model

ROUNDS, KILLS_PER_STORE, EPISODES = 1000, 25, 300


def _broken(what, rounds, faults):
    if faults:
        print(f"{what}: {dict(faults)}", file=sys.stderr)
    yield Figure(f"rounds of {what}", rounds, at_least=ROUNDS)
    yield Figure(f"{what}: episodes lost, doubled or partial; files or processes left", faults.total(), at_most=0)


def kills(scratch):
    faults = Counter()
    for seed in range(ROUNDS // KILLS_PER_STORE):
        with machine_in(scratch / f"kill-{seed}") as machine:
            faults += crashes.kill_rounds(machine, KILLS_PER_STORE, random.Random(seed))
    yield from _broken("SIGKILL", ROUNDS, faults)


def errors(scratch):
    faults, rounds = Counter(), 0
    series = [("local", "before"), ("local", "after"), *(("store", manner) for manner in crashes.MANNERS)]
    for seed, (side, manner) in enumerate(itertools.cycle(series)):
        if rounds >= ROUNDS:
            break
        with machine_in(scratch / f"error-{seed}") as machine:
            done, broken = crashes.fault_rounds(machine, side, manner, random.Random(seed))
        rounds, faults = rounds + done, faults + broken
    yield from _broken("an I/O error", rounds, faults)


def on_samba(scratch, saves=EPISODES):
    if why := samba.missing():
        yield NotMeasured("Samba", why)
        return
    with samba.samba(scratch, mounts=3) as share, closing(Model()) as model, ExitStack() as stack:
        make_store(share.folder)
        machines = [stack.enter_context(machine_in(scratch / f"m{n}", m.path)) for n, m in enumerate(share.mounts)]
        outcome = crowd(machines, share, model, saves, least_hang_seconds=45)
    yield Figure("Samba: episodes in the store", outcome.episodes, at_least=saves, at_most=saves)
    false_notes = list(share.folder.glob("edits/note/*.json"))
    for file in false_notes:
        print(f"A false note: {file.read_text('utf-8')}", file=sys.stderr)
    yield Figure("Samba: false notes", len(false_notes), at_most=0)
    yield Figure("Samba: episodes not exactly once on one of their pages", outcome.misplaced, at_most=0)
    yield Figure("Samba: model calls paid twice", outcome.paid_twice, at_most=0)
    yield Figure("Samba: pages rewritten once settled", outcome.pages_rewritten, at_most=0)
    yield Figure("Samba: slowest save on the hung mount", outcome.slowest_hung_save, "s", at_most=3)
    yield Figure("Samba: staged and temporary files left", outcome.left_behind, at_most=0)


def measure(scratch):
    if saves := os.environ.get("SAMBA_SAVES"):
        yield from on_samba(scratch, int(saves))
        return
    for part in (kills, errors, on_samba):
        yield from part(scratch)
