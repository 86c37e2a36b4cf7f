"""Seeded rounds of SIGKILL and of I/O errors. All faults come from here; the product has no hook for them."""

import errno
import gc
import json
import os
import signal
import sqlite3
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import psutil

import bin.drain  # noqa: F401  (each forked worker would import it anew)
from bin import worker
from lib import health
from lib.catalog import mirror
from lib.errors import StoreAway
from lib.files import TEMPORARY
from lib.formats import front_matter, layout
from lib.store import publishing, saving, share_process, staging
from tests.support.model import wait_until
from tests.support.sessions import Session
from tests.support.wiki import pages, record


class Ledger:
    """What a machine was told is saved. Each audit counts the broken promises, by kind."""

    def __init__(self, machine):
        self.machine, self.bodies, self.sessions = machine, {}, []

    def save(self, number):
        """Saving a number again revises it."""
        path, meta, _ = record(number, participants=["Mika Ito", "森川 千夏"])
        body = f"Version {len(self.bodies.get(path, []))} of {number}.\n" + "本文です。\n" * 500 + "The end.\n"
        with self.machine.memory() as memory:
            saving.save_episode(memory, path, meta, body)
        self.bodies.setdefault(path, []).append(body)

    def end_session(self):
        """Leaves the event as the hook does, dated so that its timer has run out."""
        session = Session(self.machine).turn(f"Mend fault {len(self.sessions)} in the parser")
        self.machine.places.inbox.mkdir(exist_ok=True)
        event = self.machine.places.inbox / f"SessionEnd.{len(self.sessions)}"
        event.write_text(session.payload("SessionEnd"))
        os.utime(event, (time.time() - 2,) * 2)
        self.sessions.append(session.id)

    def _stored(self, path):
        file = self.machine.store / path
        files = sorted(file.parent.glob(f"{file.stem}*.md"), key=lambda f: layout.revision(f.name) or float("inf"))
        return [_body(file) for file in files]

    def audit_midway(self, newest=0):
        faults = Counter()
        for path, bodies in list(self.bodies.items())[-newest:]:
            found = {_body(file) for file in staging.versions(self.machine.staging, path)} | set(self._stored(path))
            faults["lost"] += len(set(bodies) - found)
            faults["partial"] += len(found - set(bodies))
        faults["partial"] += sum("<!-- episodic:seal" not in text for text in pages(self.machine).values())
        return faults

    def audit_at_rest(self):
        machine, faults = self.machine, self.audit_midway()
        faults["troubles"] += len(machine.flush())
        month = pages(machine)["minutes/202604.md"]
        recorded = Counter(meta["session_id"] for meta, _ in machine.episodes("session").values())
        for path, bodies in self.bodies.items():
            faults["doubled or out of order"] += self._stored(path) != bodies
            faults["not once on its page"] += month.count(path) != 1
        faults["lost"] += sum(session not in recorded for session in self.sessions)
        faults["doubled or out of order"] += recorded.total() - len(recorded)
        faults["left behind"] += len([*machine.store.rglob(f"{TEMPORARY}*"), *staging.waiting(machine.staging)])
        with machine.memory() as memory:
            faults["wrong in the catalog"] += {e.path: e.body for e in memory.episodes.find()} != {
                path: body for path, (_, body) in machine.episodes().items()
            }
            faults["left behind"] += sum(job.state == "dead" for job in memory.queue.all())
        return faults


def _body(file):
    try:
        return front_matter.parse(file.read_bytes())[1]
    except Exception as error:
        return repr(error)


def _fork_worker(machine):
    """The real worker, less the time that Python takes to start."""
    if pid := os.fork():
        return pid
    try:
        # The worker closes what it inherits, so no object of the test's may use or close those numbers again.
        gc.freeze()
        _inherited, health.log.handlers = health.log.handlers, []
        os.environ.clear()
        os.environ.update(machine.env)
        worker.run_in_background()
    finally:
        os._exit(0)


def _living(machine):
    found = []
    for process in machine.processes():
        with suppress(psutil.Error):
            found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return found


def kill_rounds(machine, rounds, rng):
    """Saves something and kills the worker, `rounds` times; half of the time its child dies with it."""
    ledger, faults, kills = Ledger(machine), Counter(), 0
    ledger.save(0)
    machine.flush()
    machine.allow_worker()
    span = 0.2
    while kills < rounds:
        ledger.save(rng.choice([len(ledger.bodies), rng.randrange(len(ledger.bodies))]))
        if rng.random() < 0.2:
            ledger.end_session()
        pid = _fork_worker(machine)
        time.sleep(rng.uniform(0, span))
        with suppress(ProcessLookupError):
            (os.killpg if rng.random() < 0.5 else os.kill)(pid, signal.SIGKILL)
        os.kill(pid, signal.SIGKILL)
        was_killed = os.WIFSIGNALED(os.waitpid(pid, 0)[1])
        kills += was_killed
        span *= 1.05 if was_killed else 0.7  # so that the moments cover the worker's whole life on any machine
        try:
            wait_until(lambda: not _living(machine), 20)
        except AssertionError:
            faults["processes left"] += 1
        faults += ledger.audit_midway()
    return faults + ledger.audit_at_rest()


_SABOTAGE = """
import builtins, json, os
plan, calls, real_open = json.loads(%r), [0], builtins.open

def is_due():
    calls[0] += 1
    if calls[0] == plan["step"]:
        real_open(plan["fired"], "w").close()
    return calls[0] == plan["step"] or (plan["manner"] == "lasting" and calls[0] > plan["step"])

def failing(call, cut=None):
    def attempt(*arguments, **options):
        if not is_due():
            return call(*arguments, **options)
        if plan["manner"] == "silent" and cut:
            return cut(*arguments)
        if plan["manner"] == "after":
            call(*arguments, **options)
        raise OSError(plan["errno"], os.strerror(plan["errno"]))
    return attempt

class File:
    def __init__(self, *arguments):
        file = self.file = real_open(*arguments)
        self.fileno, self.flush, self.read = file.fileno, failing(file.flush), failing(file.read)
        self.write = failing(file.write, cut=lambda data: file.write(data[: len(data) // 2]))
    def __enter__(self):
        return self
    def __exit__(self, *_):
        failing(self.file.close)()

builtins.open = failing(File)
for name in ("open", "makedirs", "fsync", "replace", "unlink"):
    setattr(os, name, failing(getattr(os, name)))
"""
MANNERS = ("before", "after", "lasting", "silent")
"""The call fails and does nothing; does its work and then fails; fails with all that follow; or writes only half."""
ERRORS = (errno.EIO, errno.ENOSPC, errno.EROFS, errno.ESTALE, errno.ETIMEDOUT)


def _local_sabotage(stack, plan):
    calls = []

    def failing(call, error):
        def attempt(*arguments, **options):
            calls.append(call)
            if len(calls) != plan["step"]:
                return call(*arguments, **options)
            Path(plan["fired"]).touch()
            if plan["manner"] == "after":
                call(*arguments, **options)
            raise error

        return attempt

    error = OSError(plan["errno"], os.strerror(plan["errno"]))
    for name in ("read_bytes", "unlink", "rmdir"):
        stack.enter_context(mock.patch.object(Path, name, failing(getattr(Path, name), error)))
    broken = failing(mirror.absorb, sqlite3.OperationalError("disk I/O error"))
    stack.enter_context(mock.patch.object(mirror, "absorb", broken))


def publish_with_fault(machine, side, step, manner, code):
    """Fails the `step`th file operation on one side, `store` or `local`. False if there were fewer than that."""
    fired = machine.home / "fired"
    fired.unlink(missing_ok=True)
    plan = {"step": step, "manner": manner, "errno": code, "fired": str(fired)}
    with machine.memory() as memory, ExitStack() as stack, suppress(StoreAway, sqlite3.OperationalError):
        if side == "store":
            text = _SABOTAGE % json.dumps(plan) + share_process._PROGRAM
            stack.enter_context(mock.patch.object(share_process, "_PROGRAM", text))
        else:
            memory.share()
            _local_sabotage(stack, plan)
        publishing.publish_waiting(memory)
    return fired.exists()


def fault_rounds(machine, side, manner, rng):
    """A fault at each step of publishing a new episode and its revision. Returns the rounds and what they broke."""
    ledger, faults, step = Ledger(machine), Counter(), 0
    machine.flush()
    while True:
        step += 1
        ledger.save(step)
        ledger.save(step)
        if not publish_with_fault(machine, side, step, manner, rng.choice(ERRORS)):
            return step - 1, faults + ledger.audit_at_rest()
        faults += ledger.audit_midway(newest=1)
        with machine.memory() as memory:
            publishing.publish_waiting(memory)
