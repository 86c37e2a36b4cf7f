"""Starting a server is slow, so the tests that leave its memory as they found it share one."""

from typing import NamedTuple

import pytest

from tests.support.console import Server, furnish, serving
from tests.support.machine import Machine, make_store
from tests.support.model import Model


class Site(NamedTuple):
    machine: Machine
    server: Server
    pages: dict[str, str]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("site"), Model()
    machine = Machine(folder / "home", make_store(folder / "store"))
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("os.environ", dict(machine.env))
            pages = furnish(machine, model)
        with serving(machine, "--allow-host", "http://NAS.example:8900/") as server:
            yield Site(machine, server, pages)
    finally:
        machine.shut_down()
        model.close()


@pytest.fixture
def visitor(site):
    return site.server.visitor()
