"""The search that starts without Typer is the one that Typer would run."""

import inspect
import random

from bin import cli
from recall.search import running

PIECES = [["cache"], ["語"], [""], ["--"], ["-x"], ["--explain"], ["--top"], ["--top", "5"], ["--top", "0"]]
PIECES += [["--format", "json"], ["--format", "xml"], ["--scope", "wiki"], ["--project", "--"], ["--since", "3d"]]


def test_it_reads_arguments_as_typer_does(monkeypatch):
    signature, calls, app, chance = inspect.signature(running.search), [], cli.build(["search"]), random.Random(0)

    def record(*words, **options):
        (bound := signature.bind(*words, **options)).apply_defaults()
        calls.append(bound.arguments)

    monkeypatch.setattr(running, "search", record)
    for _ in range(80):
        arguments = [word for piece in chance.choices(PIECES, k=chance.randrange(4)) for word in piece]
        monkeypatch.setattr("sys.argv", ["episodic", *arguments])
        if search := running.usual_search(arguments):
            search()
            app(["search", *arguments], standalone_mode=False)
            assert calls[-2] == calls[-1], arguments
    assert len(calls) > 40


def test_the_usual_search_does_not_import_typer(machine):
    command = [machine.env["EPISODIC_PYTHON"], "-X", "importtime", cli.__file__.replace("cli.py", "main.py")]
    imports = machine.call(*command, "search", "--top", "5", "--", "cache").stderr
    assert "recall.search.engine" in imports
    assert "typer" not in imports
