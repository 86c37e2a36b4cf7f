import time
from contextlib import contextmanager

import pytest

from tests.support.control import forget, record, save
from tests.support.sessions import Session
from tests.support.traces import holders

SECRET, LATER = "zqvermilionix", "zqlanternfish"


@contextmanager
def an_hour_behind():
    real = time.time
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: real() - 3600)
        yield


@pytest.mark.parametrize("offline", [False, True])
def test_a_slow_clock_loses_no_work_done_after_a_forgetting(machine, new_machine, tmp_path, offline):
    laptop = new_machine("laptop")
    with an_hour_behind():
        laptop.flush()
        session = Session(laptop).turn(SECRET)
    forget(machine, everything=True)
    with an_hour_behind():
        if offline:
            laptop.unplug()
        save(laptop, LATER)
        session.turn(LATER, at=time.time() - 1)
        if offline:
            record(session)
            laptop.plug_in()
    machine.flush()
    with an_hour_behind():
        record(session)
    machine.flush()
    assert sorted(meta["kind"] for meta, body in machine.episodes().values() if LATER in body) == ["diary", "session"]
    assert holders(SECRET, machine, laptop) == []
