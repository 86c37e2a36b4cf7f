"""Records OpenCode, Gemini CLI, pi, Qwen Code and Kimi Code against the loopback model, for tests/data/agents.

    python -m tests.support.record_agents FOLDER [CLIENT...]

It needs Node 22 and npm. Each client is installed into FOLDER/CLIENT unless it is there, and runs in a scratch HOME.
"""

import json
import sqlite3
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support import agent_fixtures, mock_model
from tests.support.agent_clients import PACKAGES, Scene

FIRST, RESUMED, FORKED = "Round the tax down", "税率はどこで決まる？", "Try banker's rounding"
UNDONE = "Drop the tax"
DELEGATED = {"description": "Find the rate", "prompt": "Look for the rate"}
UP, ESCAPE = "\x1b[A", "\x1b[27u"
PI_COMMANDS = """export default (pi) => {
  const last = (ctx) => ctx.sessionManager.getBranch().findLast((entry) => entry.message?.role === "user").id;
  pi.registerCommand("back", { handler: (_, ctx) => ctx.navigateTree(last(ctx), { summarize: false }) });
  const shrink = (_, ctx) => new Promise((onComplete, onError) => ctx.compact({ onComplete, onError }));
  pi.registerCommand("shrink", { handler: shrink });
};"""
OLD, NEW = "return price * RATE", "return math.floor(price * RATE)"


def script(scene, shell, read, edit, delegate=None):
    """The model runs a command that fails, reads and edits a file, and later hands a question to a subagent."""

    def call(name, given):
        return {"tool": name, "input": given}

    def run(command):
        return call(shell, {"command": command, "description": "Check"})

    replies = {
        FIRST: [
            [{"thinking": "Tests first."}, {"text": "Running the tests."}, run("cat missing.txt")],
            [call(*read)],
            [call(*edit)],
            [{"text": "The tax now rounds down."}],
        ],
        RESUMED: [[call(*delegate) if delegate else run("grep RATE tax.py")], [{"text": "RATE で決まります。"}]],
        DELEGATED["prompt"]: [[run("grep RATE tax.py")], [{"text": "It is RATE."}]],
        FORKED: [[{"text": "That would change old invoices."}]],
        "state_snapshot": [[{"text": "<state_snapshot>The tax rounds down.</state_snapshot>"}]],
        # OpenCode 2.x compacts at its next run, and rejects a summary that has none of its template's headings.
        "## Objective": [[{"text": "## Objective\n- The tax rounds down."}]],
        UNDONE: [[{"text": "The tax is dropped."}]],
    }
    scene.script(replies)


@contextmanager
def unscripted(scene):
    """Makes the model answer "ok". A request for a summary quotes the triggers, and must get no tool call."""
    before = json.loads((scene.folder / "script.json").read_text())
    scene.script({})
    yield
    scene.script(before)


def opencode(scene, table, compact):
    for arguments in ([FIRST], ["-c", RESUMED]):
        scene.run(*scene.command, *arguments)
    session = newest(scene, f"SELECT id FROM {table} WHERE parent_id IS NULL")
    with unscripted(scene):
        compact(session)
    for arguments in (["--fork", FORKED], [UNDONE]):
        scene.run(*scene.command, "-s", session, *arguments)
    return session


def newest(scene, query):
    with closing(sqlite3.connect(scene.home / ".local/share/opencode/opencode.db")) as db:
        return db.execute(f"{query} ORDER BY time_created DESC").fetchone()[0]


def opencode_1(scene):
    path = {"filePath": str(scene.project / "tax.py")}
    edit = path | {"oldString": OLD, "newString": NEW}
    script(scene, "bash", ("read", path), ("edit", edit), ("task", DELEGATED | {"subagent_type": "general"}))

    def post(route, body):
        with scene.started(["opencode", "serve", "--pure", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
            url = next(line.split()[-1] for line in server.stdout if "http://127.0.0.1" in line)
            headers = {"content-type": "application/json"}
            urllib.request.urlopen(urllib.request.Request(url + route, json.dumps(body).encode(), headers)).read()

    model = {"providerID": "anthropic", "modelID": "claude-sonnet-4-5"}
    session = opencode(scene, "session", lambda session: post(f"/session/{session}/summarize", model))
    prompt = newest(scene, "SELECT id FROM message WHERE json_extract(data, '$.role') = 'user'")
    post(f"/session/{session}/revert", {"messageID": prompt})


def opencode_2(scene):
    path = {"path": str(scene.project / "tax.py")}
    edit = path | {"oldString": OLD, "newString": NEW}
    script(scene, "shell", ("read", path), ("edit", edit), ("subagent", DELEGATED | {"agent": "general"}))

    def post(session, route, body):
        scene.run("opencode", "api", "--standalone", "POST", f"/api/session/{session}/{route}", "-d", json.dumps(body))

    session = opencode(scene, "session_v2", lambda session: post(session, "compact", {}))
    post(session, "revert/stage", {"messageID": newest(scene, "SELECT id FROM session_message WHERE type = 'user'")})


def gemini(scene):
    path = {"file_path": "tax.py"}
    edit = path | {"old_string": OLD, "new_string": NEW, "instruction": "Round down"}
    delegate = "invoke_agent", {"agent_name": "generalist", "prompt": DELEGATED["prompt"]}
    script(scene, "run_shell_command", ("read_file", path), ("replace", edit), delegate)
    for arguments in (["-p", FIRST], ["--resume", "latest", "-p", RESUMED]):
        scene.run(*scene.command, *arguments)
    command = ["gemini", "-m", "gemini-2.5-flash", "--resume", "latest"]
    scene.type(command, "Type your message", UNDONE, "/compress", "/rewind", UP, "")


def pi(scene):
    edit = {"path": "tax.py", "edits": [{"oldText": OLD, "newText": NEW}]}
    script(scene, "bash", ("read", {"path": "tax.py"}), ("edit", edit))
    scene.write(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    scene.write(".pi/agent/extensions/commands.js", PI_COMMANDS)
    scene.run(*scene.command, "-p", FIRST)
    scene.run(*scene.command, "-c", "-p", UNDONE, "/back", RESUMED)
    with unscripted(scene):
        scene.run(*scene.command, "-c", "-p", "/shrink")
    scene.run(*scene.command, "--fork", next(scene.home.glob(".pi/agent/sessions/*/*.jsonl")), "-p", FORKED)


def qwen(scene):
    path = {"file_path": str(scene.project / "tax.py")}
    edit = path | {"old_string": OLD, "new_string": NEW}
    delegate = "agent", DELEGATED | {"subagent_type": "general-purpose", "run_in_background": False}
    script(scene, "run_shell_command", ("read_file", path), ("edit", edit), delegate)
    for arguments in (["-p", FIRST], ["-c", "-p", RESUMED]):
        scene.run(*scene.command, *arguments)
    scene.type([*scene.command, "-c"], "Type your message", UNDONE, ESCAPE * 2, "")
    scene.run(*scene.command, "-c", "-p", "/compress")
    scene.run(*scene.command, "-c", "--fork-session", "-p", FORKED)


def kimi(scene):
    edit = {"path": "tax.py", "old_string": OLD, "new_string": NEW}
    script(scene, "Bash", ("Read", {"path": "tax.py"}), ("Edit", edit), ("Agent", DELEGATED))
    scene.run("kimi", "-p", FIRST)
    scene.run("kimi", "-c", "-p", RESUMED)
    scene.type(["kimi", "-c"], "rust", "", "/compact", UNDONE, "/undo 1")
    scene.run("kimi", "fork", "--yes")
    [fork] = [
        file for file in scene.home.glob(".kimi-code/sessions/*/*/state.json") if "forkedFrom" in file.read_text()
    ]
    scene.run("kimi", "--session", fork.parent.name, "-p", FORKED)


def record(folder):
    scene = Scene(folder)
    scene.write("shop/tax.py", f"def tax(price):\n    {OLD}\n")
    globals()[folder.name.replace("-", "_")](scene)
    agent_fixtures.save(folder.name, scene.home)
    print(f"Recorded {folder.name}.", flush=True)


if __name__ == "__main__":
    mock_model.INPUT_TOKENS = 60_000
    with ThreadPoolExecutor() as pool:
        list(pool.map(record, [Path(sys.argv[1]).resolve() / name for name in sys.argv[2:] or PACKAGES]))
