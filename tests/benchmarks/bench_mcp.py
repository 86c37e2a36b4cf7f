"""What the MCP server costs a client, and what knowledge costs as sessions pile up.

The schema size is the JSON of every tool that `tools/list` returns, annotations included, with a space after each
separator. Knowledge is folded from invented sessions, 500 to a project, each with three lessons, a decision, a thread
and a term; its times are for one project, in this process, and should not grow with the number of projects.
"""

from pathlib import Path

from mcp import StdioServerParameters

from lib import database
from lib.places import ROOT
from serve.mcp.server import build
from tests.benchmarks.harness import Figure, machine_in, median_seconds
from tests.support.lessons import lesson, save_session
from tests.support.tools import schema_bytes, schemas
from wiki import knowledge

SESSIONS_IN_A_PROJECT = 500


def _teach(memory, numbers):
    with database.transaction(memory.db):
        for n in numbers:
            said = {
                "knowledge": [lesson(f"Module m{n} needs option {k} set before the worker starts.") for k in range(3)],
                "decisions": [{"what": f"Keep m{n % 50} in one file.", "reason": "It is small."}],
                "open_threads": [f"Test m{n} under load."],
                "glossary": [{"term": f"m{n % 200}", "definition": "A module."}],
            }
            save_session(memory, f"s{n}", n % 365, said, project=f"p{n // SESSIONS_IN_A_PROJECT}")
    knowledge.projects(memory)


def measure(scratch):
    yield Figure("MCP schemas, default tools", schema_bytes(build()), "bytes", at_most=6500)
    yield Figure("MCP schemas, with --timeline --write", schema_bytes(build(timeline=True, write=True)), "bytes")
    with machine_in(Path(scratch)) as machine, machine.memory() as memory:
        server = StdioServerParameters(command=str(ROOT / "bin/episodic"), args=["mcp"], env=machine.env)
        yield Figure("MCP server: start, list tools, exit", median_seconds(lambda: schemas(server), rounds=3)[0], "s")
        for numbers in (range(1000), range(1000, 10_000)):
            _teach(memory, numbers)
            [fold] = median_seconds(lambda: knowledge.items(memory, "p0"))
            yield Figure(f"A project's knowledge, at {numbers.stop:,} sessions", fold * 1000, "ms")
