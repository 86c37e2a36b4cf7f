import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.machine import Machine, make_store
from tests.support.model import Model

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """Code run in the test's own process sees the first machine's home, and none of the developer's settings."""
    ours = ("MEMORIES_", "EPISODIC_", "CLAUDE", "CODEX_", "COPILOT_", "JINA_", "OPENAI_", "ANTHROPIC_", "XDG_", "LC_")
    ours += ("GEMINI_", "PI_CODING_", "QWEN_", "KIMI_")
    for name in [name for name in os.environ if name.startswith(ours)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def new_machine(tmp_path):
    """Makes further machines, by default on the same store."""
    machines = []

    def make(name, store=None):
        machines.append(Machine(tmp_path / name, store or make_store(tmp_path / "store")))
        return machines[-1]

    yield make
    for machine in machines:
        machine.shut_down()


@pytest.fixture
def machine(new_machine):
    return new_machine("home")


@pytest.fixture
def model():
    server = Model()
    yield server
    server.close()


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="rewrite references/commands.md from --help")
