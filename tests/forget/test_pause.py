import stat
import time

from lib.privacy import pauses
from tests.support.control import command, forget, parrot, record, save
from tests.support.sessions import Session
from tests.support.traces import holders

PAUSED = "zqvermilionix"


def say(session, words):
    """A turn at this very moment."""
    for role, content in (("user", words), ("assistant", [{"type": "text", "text": f"About {words}"}])):
        time.sleep(0.002)
        session.now = time.time() - 1
        session.write(role, content)
    time.sleep(0.002)
    return session


def test_paused_turns_never_get_in_when_the_session_goes_on_or_is_imported(machine, model):
    machine.use_model(model)
    model.answer = parrot
    session = say(Session(machine), "zqbefore")
    assert "episodic resume" in command("pause")
    record(say(session, PAUSED))
    assert machine.json("status")["paused"]
    command("resume")
    record(say(session, "zqafter"))
    for name in ("stores/*/catalog-*.db", "queue.db"):
        for file in machine.places.state.glob(f"{name}*"):
            file.unlink()
    machine.run("import")
    machine.flush()
    [(_, body)] = machine.episodes().values()
    assert "zqbefore" in body and "zqafter" in body
    assert holders(PAUSED, machine) == [] and PAUSED not in str(model.requests)


def test_pausing_works_with_broken_settings_and_can_be_repeated(machine):
    machine.places.config.write_text("not = [toml")
    assert "was not paused" in command("resume")
    command("pause")
    start, _ = pauses.current(machine.places)
    command("pause", "--for", "1h")
    [(again, end)] = pauses.intervals(machine.places)
    assert again == start and 3500 < end - time.time() <= 3600
    assert "10m" in command("pause", "--for", "a while", code=2)
    assert pauses.resume(machine.places) and not pauses.resume(machine.places)


def test_a_timed_pause_ends_by_itself(machine):
    pauses.pause(machine.places, 0.01)
    time.sleep(0.02)
    record(say(Session(machine), "zqafter"))
    assert pauses.current(machine.places) is None and machine.episodes("session")


def test_one_machines_pause_cuts_nothing_out_of_anothers_session(machine, new_machine):
    laptop = new_machine("laptop")
    session = Session(machine).turn(PAUSED)
    pauses.pause(laptop.places)
    record(say(session, "zqmeanwhile"))
    forget(laptop, until=time.time() - 600)
    [(_, body)] = machine.episodes().values()
    assert "zqmeanwhile" in body and PAUSED not in body


def test_local_state_is_closed_to_others_even_where_it_was_found_open(machine):
    (machine.places.state / "logs").mkdir(mode=0o755)
    (machine.places.state / "logs/session-hook.log").touch(0o644)
    machine.unplug()
    save(machine, "waiting")
    Session(machine).turn("hello").hook()
    machine.run("flush")
    tops = (machine.places.state, machine.staging)
    files = [file for top in tops for file in (top, *top.rglob("*")) if not file.is_symlink()]
    assert [file for file in files if stat.S_IMODE(file.stat().st_mode) & 0o077] == []


def test_an_expired_snapshot_goes_and_an_import_does_not_bring_it_back(machine):
    old = Session(machine, start=time.time() - 40 * 86400).turn("Old work", tools=[("Read", {}, PAUSED)])
    record(old)
    record(Session(machine).turn("New work"))
    assert holders(PAUSED, machine)
    machine.configure(snapshot_retention_days=30)
    machine.flush()
    for file in machine.places.state.glob("queue.db*"):
        file.unlink()
    machine.run("import")
    assert len(machine.episodes()) == 2 and len(list(machine.store.rglob("*.zst"))) == 1
