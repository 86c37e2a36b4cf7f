import shutil
import threading

import pytest

from lib import locks
from lib.store import staging
from lib.work import model_wait
from session.capture import importing, parallel
from session.capture.source import SUMMARIZE
from session.summary import backlog
from tests.support.sessions import Session, import_past


def three_days(machine):
    return [Session(machine, start=1e9 + day * 86400).turn(f"Work of day zq{day}") for day in range(3)]


def queued(machine):
    with machine.memory() as memory:
        return backlog.waiting(memory)


def test_the_newest_are_summarized_oldest_first(machine, model):
    machine.use_model(model)
    three_days(machine)
    import_past(machine)
    with machine.memory() as memory:
        backlog.queue(memory, backlog.choose(memory, None, 2))
    machine.flush()
    assert [day for call in model.calls[:2] for day in range(3) if f"zq{day}" in call.text] == [1, 2]


def test_a_dry_run_shows_the_size_and_records_nothing(machine, model):
    machine.use_model(model)
    three_days(machine)
    done = machine.run("import", "--summarize", "2", "--dry-run")
    assert "3 to import" in done.stdout
    assert "Would summarize 2 session(s): 2 model call(s)" in done.stderr
    assert machine.episodes() == {}
    assert queued(machine) == []


def test_without_a_terminal_summaries_need_yes(machine, model):
    machine.use_model(model)
    three_days(machine)
    assert "add --yes" in machine.run("import", "--summarize", "2", code=2).stderr
    assert queued(machine) == []
    assert len(machine.episodes()) == 3


def test_cancel_drops_only_the_past(machine, model):
    machine.use_model(model)
    three_days(machine)
    import_past(machine)
    with machine.memory() as memory:
        backlog.queue(memory, backlog.choose(memory, None, 3))
        memory.queue.put(SUMMARIZE, "live", rank=1)
        assert machine.json("import", "--cancel") == {"cancelled": 3}
        assert [job.key for job in memory.queue.all() if job.kind == SUMMARIZE] == ["live"]


def test_import_does_not_wait_for_a_model_call(machine):
    three_days(machine)
    with machine.memory() as memory, model_wait.hold_for_jobs(memory), pytest.raises(model_wait.Interrupted):
        model_wait.reply_to(memory, "question", lambda: str(import_past(machine)))
    assert len(machine.episodes()) == 3


def test_import_says_that_it_waits_for_other_work(machine, monkeypatch):
    said = threading.Event()
    monkeypatch.setattr(importing, "warn", lambda message: said.set())
    monkeypatch.setattr(importing, "_QUIET_POLLS", 0)
    waiting = threading.Thread(target=import_past, args=[machine])
    with locks.hold(machine.places.state, "work"):
        waiting.start()
        has_said = said.wait(30)
    waiting.join()
    assert has_said


@pytest.mark.parametrize("batch", [1, 100])
def test_a_fork_and_a_copy_that_were_read_ahead_add_no_turn_twice(machine, monkeypatch, batch):
    monkeypatch.setattr(parallel, "_BATCH_SESSIONS", batch)
    parent, fork = Session(machine).turn("zqshared"), Session(machine)
    fork.file.write_text(parent.file.read_text().replace(parent.id, fork.id))
    fork.turn("zqown", at=parent.now + 60)
    (machine.home / "copy").mkdir()
    shutil.copy(parent.file, machine.home / "copy")
    assert import_past(machine, parent.file.parent, machine.home / "copy") == {"recorded": 2, "unchanged": 1}
    assert ["zqshared" in body for _, body in machine.episodes().values()].count(True) == 1


def test_a_batch_that_cannot_be_synced_is_not_acknowledged(machine, monkeypatch):
    def fail(*_):
        raise OSError("no space")

    three_days(machine)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(staging, "put_all", fail)
        import_past(machine)
    with machine.memory() as memory:
        assert memory.episodes.find() == []
    assert import_past(machine) == {"recorded": 3}
