import pytest

from tests.support.clients import install_clients


@pytest.fixture
def user(machine, model):
    """A machine with both clients, and no config yet."""
    install_clients(machine, model)
    machine.places.config.unlink()
    return machine
