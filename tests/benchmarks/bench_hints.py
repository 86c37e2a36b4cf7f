"""What a hint costs with 10,000 invented sessions, 500 to a project, each with a fix, a decision and a thread.

Times are those of the whole hook, from the start of its shell until it exits, with the real MCP server answering.
Each call is from a new session, so every hint is given and noted.
"""

import json
import subprocess
import time
import uuid
from pathlib import Path

from lib import database
from lib.places import ROOT
from recall.hints import index
from recall.why import edits
from tests.benchmarks.harness import Figure, machine_in, median_seconds
from tests.support.lessons import DAY, FIRST_DAY, lesson, save_session
from tests.support.model import wait_until
from tests.support.sessions import git, make_repository

SESSIONS, IN_A_PROJECT, ROUNDS = 10_000, 500, 41
NOISE = "".join(f"ok   shop/package{number}  0.{number}s\n" for number in range(200))


def _teach(memory):
    today = (time.time() - FIRST_DAY) // DAY
    with database.transaction(memory.db):
        for n in range(SESSIONS):
            said = {
                "knowledge": [lesson(f"`relation table_{n} does not exist` is cured by `make migrate`.", "fix")],
                "decisions": [{"what": f"`chargeCard{n}` in `pay/m{n % 50}.ts` stays synchronous."}],
                "open_threads": [f"Test m{n} under load."],
            }
            name = f"p{n // IN_A_PROJECT}"
            place = {"project": name, "repository": f"example.com/acme/{name}", "git_branch": f"topic{n % 7}"}
            save_session(memory, f"s{n}", today - 1 - n % 365, said, **place)
    index.TRIGGERS.update(memory)
    edits.TABLE.derived.update(memory)


def measure(scratch):
    with machine_in(Path(scratch)) as machine:
        shop = make_repository(machine.home / "p0", "https://example.com/acme/p0")
        git(shop, "checkout", "-b", "topic1")
        run = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": {"command": "make"}}
        payloads = {
            "A `branch` hint": {"hook_event_name": "UserPromptSubmit", "prompt": "Go on"},
            "An `error` hint": run | {"error": f"{NOISE}Error: relation table_7 does not exist"},
            "The hook, when no hint applies": run | {"error": f"{NOISE}Error: the disk is full"},
        }

        def ask(payload):
            text = json.dumps(payload | {"session_id": str(uuid.uuid4()), "cwd": str(shop)})
            return machine.call(ROOT / "bin/session-hint.sh", input=text).stdout

        [off] = median_seconds(lambda: ask(run), rounds=ROUNDS)
        yield Figure("The hint hook, with hints off", off * 1000, "ms", at_most=5)
        machine.configure(hints=["branch", "error"])
        with machine.memory() as memory:
            _teach(memory)
        missed = 0
        with subprocess.Popen([ROOT / "bin/episodic", "mcp"], stdin=subprocess.PIPE, env=machine.env):
            for name, payload in payloads.items():
                times, is_due = [], "no hint" not in name
                if not is_due:  # a session that has had no prompt would get its `branch` hint now
                    git(shop, "checkout", "-B", "main")
                for _ in range(ROUNDS):
                    wait_until(lambda: any(file.is_fifo() for file in machine.places.state.glob("hints/server.*")))
                    started, answer = time.perf_counter(), ask(payload)
                    times.append((time.perf_counter() - started, bool(answer)))
                seconds = sorted(times)[ROUNDS // 2][0]
                missed += sum(is_given != is_due for _, is_given in times)
                yield Figure(f"{name}, at {SESSIONS:,} episodes", seconds * 1000, "ms", at_most=20)
        yield Figure("Calls that were late or got the wrong answer", missed, f"of {ROUNDS * len(payloads)}", at_most=2)
