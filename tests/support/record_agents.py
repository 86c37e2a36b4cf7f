"""Records OpenCode, Gemini CLI, pi, Qwen Code and Kimi Code against the loopback model, for tests/data/agents.

    python -m tests.support.record_agents FOLDER [CLIENT...]

It needs Node 22 and npm. Each client is installed into FOLDER/CLIENT unless it is there, and runs in a scratch HOME.
"""

import json
import os
import pty
import select
import shutil
import signal
import sqlite3
import subprocess
import sys
import termios
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support import agent_fixtures, mock_model

PACKAGES = {
    "opencode-1": "opencode-ai@1.19.5",
    "opencode-2": "@opencode/cli@2.2.5",
    "gemini": "@google/gemini-cli@0.72.0",
    "pi": "@earendil-works/pi-coding-agent@1.11",
    "qwen": "@qwen-code/qwen-code@0.24.4",
    "kimi": "@moonshot-ai/kimi-code@2.1.0",
}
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


class Scene:
    """A client's scratch HOME, with a project and a model of its own."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.project, self.file = self.home / "shop", str(self.home / "shop/tax.py")
        shutil.rmtree(self.home, ignore_errors=True)
        self.write("shop/tax.py", f"def tax(price):\n    {OLD}\n")
        subprocess.run(["git", "init", "-qb", "main", self.project], check=True)
        self.server = mock_model.make_server(script=folder / "script.json", log=folder / "requests.jsonl")
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}"
        path = f"{folder}/node_modules/.bin:{os.environ['PATH']}"
        self.env = {"HOME": str(self.home), "PWD": str(self.project), "PATH": path, "DO_NOT_TRACK": "1"}

    def write(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def script(self, shell, read, edit, delegate=None):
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
            UNDONE: [[{"text": "The tax is dropped."}]],
        }
        (self.folder / "script.json").write_text(json.dumps(replies))

    def run(self, *command):
        with (self.folder / "output.txt").open("a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "timeout": 600}
            subprocess.run(command, cwd=self.project, env=self.env, check=True, **options)

    @contextmanager
    def unscripted(self):
        """Makes the model answer "ok". A request for a summary quotes the triggers, and must get no tool call."""
        script = (self.folder / "script.json").read_text()
        (self.folder / "script.json").write_text("{}")
        yield
        (self.folder / "script.json").write_text(script)

    @contextmanager
    def started(self, command, **options):
        with subprocess.Popen(command, cwd=self.project, env=self.env, start_new_session=True, **options) as client:
            try:
                yield client
            finally:
                os.killpg(client.pid, signal.SIGKILL)

    def type(self, command, ready, *lines):
        """Starts the client in a terminal and waits for the text `ready`. Enters each line when the screen is still."""
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        self.env["TERM"], screen = "xterm-256color", b""
        with self.started(command, stdin=theirs, stdout=theirs, stderr=theirs):
            for keys in (*(keys for line in lines for keys in (line, "\r") if keys), ""):
                while select.select([ours], [], [], 4 if ready.encode() in screen else 60)[0]:
                    screen += os.read(ours, 65536)
                    (self.folder / "screen.txt").write_bytes(screen)
                os.write(ours, keys.encode())


def opencode(scene, table, compact, *flags):
    provider = {"anthropic": {"options": {"baseURL": f"{scene.url}/v1", "apiKey": "x"}}}
    settings = {"provider": provider, "model": "anthropic/claude-sonnet-4-5", "autoupdate": False, "share": "disabled"}
    scene.write(".config/opencode/opencode.json", settings)
    scene.env |= {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "npm_config_offline": "true",
    }
    for arguments in ([FIRST], ["-c", RESUMED]):
        scene.run("opencode", "run", *flags, *arguments)
    session = newest(scene, f"SELECT id FROM {table} WHERE parent_id IS NULL")
    with scene.unscripted():
        compact(session)
    for arguments in (["--fork", FORKED], [UNDONE]):
        scene.run("opencode", "run", *flags, "-s", session, *arguments)
    return session


def newest(scene, query):
    with closing(sqlite3.connect(scene.home / ".local/share/opencode/opencode.db")) as db:
        return db.execute(f"{query} ORDER BY time_created DESC").fetchone()[0]


def opencode_1(scene):
    path = {"filePath": scene.file}
    edit = path | {"oldString": OLD, "newString": NEW}
    scene.script("bash", ("read", path), ("edit", edit), ("task", DELEGATED | {"subagent_type": "general"}))

    def post(route, body):
        with scene.started(["opencode", "serve", "--pure", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
            url = next(line.split()[-1] for line in server.stdout if "http://127.0.0.1" in line)
            headers = {"content-type": "application/json"}
            urllib.request.urlopen(urllib.request.Request(url + route, json.dumps(body).encode(), headers)).read()

    model = {"providerID": "anthropic", "modelID": "claude-sonnet-4-5"}
    session = opencode(scene, "session", lambda session: post(f"/session/{session}/summarize", model), "--pure")
    prompt = newest(scene, "SELECT id FROM message WHERE json_extract(data, '$.role') = 'user'")
    post(f"/session/{session}/revert", {"messageID": prompt})


def opencode_2(scene):
    path = {"path": scene.file}
    edit = path | {"oldString": OLD, "newString": NEW}
    scene.script("shell", ("read", path), ("edit", edit), ("subagent", DELEGATED | {"agent": "general"}))

    def post(session, route, body):
        scene.run("opencode", "api", "--standalone", "POST", f"/api/session/{session}/{route}", "-d", json.dumps(body))

    session = opencode(scene, "session_v2", lambda session: post(session, "compact", {}), "--standalone", "--auto")
    post(session, "revert/stage", {"messageID": newest(scene, "SELECT id FROM session_message WHERE type = 'user'")})


def gemini(scene):
    path = {"file_path": "tax.py"}
    edit = path | {"old_string": OLD, "new_string": NEW, "instruction": "Round down"}
    delegate = "invoke_agent", {"agent_name": "generalist", "prompt": DELEGATED["prompt"]}
    scene.script("run_shell_command", ("read_file", path), ("replace", edit), delegate)
    quiet = {"general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}}
    quiet |= {"privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}
    scene.write(".gemini/settings.json", quiet | {"security": {"auth": {"selectedType": "gemini-api-key"}}})
    scene.env |= {"GEMINI_API_KEY": "x", "GOOGLE_GEMINI_BASE_URL": scene.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    scene.env["GEMINI_CLI_NO_RELAUNCH"] = "true"
    for arguments in (["-p", FIRST], ["--resume", "latest", "-p", RESUMED]):
        scene.run("gemini", "-m", "gemini-2.5-flash", "--yolo", *arguments)
    command = ["gemini", "-m", "gemini-2.5-flash", "--resume", "latest"]
    scene.type(command, "Type your message", UNDONE, "/compress", "/rewind", UP, "")


def pi(scene):
    edit = {"path": "tax.py", "edits": [{"oldText": OLD, "newText": NEW}]}
    scene.script("bash", ("read", {"path": "tax.py"}), ("edit", edit))
    provider = {"baseUrl": scene.url, "api": "anthropic-messages", "apiKey": "x", "models": [{"id": "m"}]}
    scene.write(".pi/agent/models.json", {"providers": {"p": provider}})
    scene.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
    command = "pi", "--provider", "p", "--model", "m"
    scene.write(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    scene.write(".pi/agent/extensions/commands.js", PI_COMMANDS)
    scene.run(*command, "-p", FIRST)
    scene.run(*command, "-c", "-p", UNDONE, "/back", RESUMED)
    with scene.unscripted():
        scene.run(*command, "-c", "-p", "/shrink")
    scene.run(*command, "--fork", next(scene.home.glob(".pi/agent/sessions/*/*.jsonl")), "-p", FORKED)


def qwen(scene):
    path = {"file_path": scene.file}
    edit = path | {"old_string": OLD, "new_string": NEW}
    delegate = "agent", DELEGATED | {"subagent_type": "general-purpose", "run_in_background": False}
    scene.script("run_shell_command", ("read_file", path), ("edit", edit), delegate)
    quiet = {"general": {"enableAutoUpdate": False}, "privacy": {"usageStatisticsEnabled": False}}
    quiet["ui"] = {"enableFollowupSuggestions": False}
    scene.write(".qwen/settings.json", quiet | {"memory": {"enableManagedAutoMemory": False}})
    scene.env |= {"ANTHROPIC_BASE_URL": scene.url, "ANTHROPIC_API_KEY": "x", "ANTHROPIC_MODEL": "m"}
    scene.env["QWEN_CODE_NO_RELAUNCH"] = "true"
    command = ["qwen", "--auth-type", "anthropic", "--yolo"]
    for arguments in (["-p", FIRST], ["-c", "-p", RESUMED]):
        scene.run(*command, *arguments)
    scene.type([*command, "-c"], "Type your message", UNDONE, ESCAPE * 2, "")
    scene.run(*command, "-c", "-p", "/compress")
    scene.run(*command, "-c", "--fork-session", "-p", FORKED)


def kimi(scene):
    edit = {"path": "tax.py", "old_string": OLD, "new_string": NEW}
    scene.script("Bash", ("Read", {"path": "tax.py"}), ("Edit", edit), ("Agent", DELEGATED))
    model = {"NAME": "m", "PROVIDER_TYPE": "anthropic", "BASE_URL": scene.url, "API_KEY": "x"}
    scene.env |= {f"KIMI_MODEL_{name}": value for name, value in model.items()}
    scene.env |= {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}
    scene.write(".kimi-code/config.toml", "telemetry = false\n")
    scene.run("kimi", "-p", FIRST)
    scene.run("kimi", "-c", "-p", RESUMED)
    scene.type(["kimi", "-c"], "rust", "", "/compact", UNDONE, "/undo 1")
    scene.run("kimi", "fork", "--yes")
    scene.run("kimi", "-c", "-p", FORKED)


def record(folder):
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", folder, PACKAGES[folder.name]], check=True)
    scene = Scene(folder)
    globals()[folder.name.replace("-", "_")](scene)
    agent_fixtures.save(folder.name, scene.home)
    print(f"Recorded {folder.name}.", flush=True)


if __name__ == "__main__":
    mock_model.INPUT_TOKENS = 60_000
    with ThreadPoolExecutor() as pool:
        list(pool.map(record, [Path(sys.argv[1]).resolve() / name for name in sys.argv[2:] or PACKAGES]))
