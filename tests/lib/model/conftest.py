import sys
from typing import Annotated

import msgspec
import pytest

from lib import model as models
from lib.model.call import ModelFailure
from tests.support.clients import install_clients


class Note(msgspec.Struct):
    title: Annotated[str, msgspec.Meta(max_length=200)] = ""


class User:
    """Asks in this process, with the machine's environment."""

    def __init__(self, machine, model, monkeypatch):
        self.machine, self.model, self.monkeypatch = machine, model, monkeypatch

    def memory(self):
        for name, value in self.machine.env.items():
            self.monkeypatch.setenv(name, value)
        return self.machine.memory()

    def ask(self, text="We mended the cart's rounding error.", job="session", **options):
        with self.memory() as memory:
            return models.ask(memory, job, "Give it a title.", text, Note, **options).title

    def failure(self, *arguments, **options):
        with pytest.raises(ModelFailure) as caught:
            self.ask(*arguments, **options)
        return caught.value

    def get(self, function, *arguments):
        with self.memory() as memory:
            return function(memory, *arguments)

    @property
    def calls(self):
        return self.get(models.calls_today)

    def use_real(self, backend):
        install_clients(self.machine, self.model)
        self.machine.configure(backend=backend)

    def use_stand_in(self, backend, code):
        """A Python script in the client's place."""
        path = self.machine.home / f"stand-in {backend}"
        path.write_text(f"#!{sys.executable} -IS\nimport json, os, sys\nargs = sys.argv[1:]\n{code}\n")
        path.chmod(0o755)
        self.machine.configure(backend=backend, **{f"{backend}_binary": str(path)})
        return path


@pytest.fixture
def user(machine, model, monkeypatch):
    model.answer = {"title": "Rounding"}
    return User(machine, model, monkeypatch)
