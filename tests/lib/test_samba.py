from concurrent.futures import ThreadPoolExecutor

import pytest

from lib.places import ROOT
from lib.store import share as share_module
from tests.support import samba
from tests.support.crowd import crowd
from tests.support.machine import make_store
from tests.support.model import wait_until
from tests.support.wiki import save

pytestmark = pytest.mark.skipif(bool(samba.missing()), reason=samba.missing())


def test_three_machines_save_at_once_while_one_mount_hangs_and_returns(tmp_path, new_machine, model):
    with samba.samba(tmp_path, mounts=3) as share:
        make_store(share.folder)
        machines = [new_machine(f"machine-{n}", mount.path) for n, mount in enumerate(share.mounts)]
        outcome = crowd(machines, share, model, count=9, least_hang_seconds=0)
    assert outcome._replace(slowest_hung_save=0) == (9, 0, 0, 0, 0, 0)


def test_a_frozen_mount_stops_no_hook_search_or_save(tmp_path, new_machine, monkeypatch):
    with samba.samba(tmp_path) as share:
        make_store(share.folder)
        machine = new_machine("laptop", share.mounts[0].path)
        save(machine, 0, body="Before the frost")
        machine.flush()
        share.mounts[0].freeze()
        with ThreadPoolExecutor(4) as pool:
            printed = list(pool.map(lambda n: machine.run("diary", input=f"Frost {n}").stdout, range(4)))
        assert all(line.endswith("__staged.md\n") for line in printed)
        assert machine.call(ROOT / "bin/session-start.sh", input="{}").stdout == ""
        assert sum(hit["kind"] != "wiki" for hit in machine.json("search", "frost")) == 5
        with monkeypatch.context() as hurried:
            hurried.setattr(share_module, "DEADLINE_SECONDS", 0.3)
            hurried.setattr(share_module, "PROBE_SECONDS", 0.1)
            assert "not answering" in machine.flush()[0]
        wait_until(lambda: not machine.processes())
        share.mounts[0].thaw()
        machine.run("flush")
        assert len(list(share.folder.glob("raw/*/*/*.md"))) == 5
