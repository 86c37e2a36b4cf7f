"""Runs the real OpenCode, Gemini CLI, pi, Qwen Code and Kimi Code against the loopback model, with telemetry off.

It needs Node 22 and npm. Each client is installed into a folder of its own unless it is there.
"""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import termios
import threading
from contextlib import contextmanager

from tests.support import mock_model

PACKAGES = {
    "opencode-1": "opencode-ai@1.19.5",
    "opencode-2": "@opencode/cli@2.2.5",
    "gemini": "@google/gemini-cli@0.72.0",
    "pi": "@earendil-works/pi-coding-agent@1.11",
    "qwen": "@qwen-code/qwen-code@0.24.4",
    "kimi": "@moonshot-ai/kimi-code@2.1.0",
}


class Scene:
    """A client's scratch HOME, with a project and a model of its own. `folder` is named after the client."""

    def __init__(self, folder):
        if not (folder / "node_modules").exists():
            subprocess.run(["npm", "install", "--prefix", folder, PACKAGES[folder.name]], check=True)
        self.folder, self.home = folder, folder / "home"
        self.project = self.home / "shop"
        (folder / "requests.jsonl").unlink(missing_ok=True)
        shutil.rmtree(self.home, ignore_errors=True)
        subprocess.run(["git", "init", "-qb", "main", self.project], check=True)
        self.server = mock_model.make_server(script=folder / "script.json", log=folder / "requests.jsonl")
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}"
        path = f"{folder}/node_modules/.bin:{os.environ['PATH']}"
        self.env = {"HOME": str(self.home), "PWD": str(self.project), "PATH": path, "DO_NOT_TRACK": "1"}
        self.command = _SET_UP[folder.name](self)

    def write(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def script(self, replies):
        (self.folder / "script.json").write_text(json.dumps(replies))

    def run(self, *command):
        with (self.folder / "output.txt").open("a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "timeout": 600}
            subprocess.run(command, cwd=self.project, env=self.env, check=True, **options)

    def ask(self, prompt, *flags):
        self.run(*self.command, *flags, *["-p"] * (self.command[0] != "opencode"), prompt)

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


def _opencode(scene, *flags):
    provider = {"anthropic": {"options": {"baseURL": f"{scene.url}/v1", "apiKey": "x"}}}
    settings = {"provider": provider, "model": "anthropic/claude-sonnet-4-5", "autoupdate": False, "share": "disabled"}
    scene.write(".config/opencode/opencode.json", settings)
    scene.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
    scene.env["npm_config_offline"] = "true"
    return ["opencode", "run", *flags]


def _gemini(scene):
    quiet = {"general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}}
    quiet |= {"privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}
    scene.write(".gemini/settings.json", quiet | {"security": {"auth": {"selectedType": "gemini-api-key"}}})
    scene.env |= {"GEMINI_API_KEY": "x", "GOOGLE_GEMINI_BASE_URL": scene.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    scene.env["GEMINI_CLI_NO_RELAUNCH"] = "true"
    return ["gemini", "-m", "gemini-2.5-flash", "--yolo"]


def _pi(scene):
    provider = {"baseUrl": scene.url, "api": "anthropic-messages", "apiKey": "x", "models": [{"id": "m"}]}
    scene.write(".pi/agent/models.json", {"providers": {"p": provider}})
    scene.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
    return ["pi", "--provider", "p", "--model", "m"]


def _qwen(scene):
    quiet = {"general": {"enableAutoUpdate": False}, "privacy": {"usageStatisticsEnabled": False}}
    quiet["ui"] = {"enableFollowupSuggestions": False}
    scene.write(".qwen/settings.json", quiet | {"memory": {"enableManagedAutoMemory": False}})
    scene.env |= {"ANTHROPIC_BASE_URL": scene.url, "ANTHROPIC_API_KEY": "x", "ANTHROPIC_MODEL": "m"}
    scene.env["QWEN_CODE_NO_RELAUNCH"] = "true"
    return ["qwen", "--auth-type", "anthropic", "--yolo"]


def _kimi(scene):
    model = {"NAME": "m", "PROVIDER_TYPE": "anthropic", "BASE_URL": scene.url, "API_KEY": "x"}
    scene.env |= {f"KIMI_MODEL_{name}": value for name, value in model.items()}
    scene.env |= {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}
    scene.write(".kimi-code/config.toml", "telemetry = false\n")
    return ["kimi"]


_SET_UP = {
    "opencode-1": lambda scene: _opencode(scene, "--pure"),
    "opencode-2": lambda scene: _opencode(scene, "--standalone", "--auto"),
    "gemini": _gemini,
    "pi": _pi,
    "qwen": _qwen,
    "kimi": _kimi,
}
"""Each writes its client's settings, and returns the command that starts it."""
