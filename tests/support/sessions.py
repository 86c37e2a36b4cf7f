"""Invented Claude Code sessions that grow turn by turn, and the hooks that announce them."""

import json
import subprocess
import time
import uuid
from datetime import UTC, datetime

from lib.places import ROOT
from session.capture import importing

HOOKS = {
    "SessionStart": "session-start.sh",
    "UserPromptSubmit": "session-user-prompt-submit.sh",
    "Stop": "session-stop.sh",
    "SessionEnd": "session-end.sh",
}


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "init.defaultBranch=main"]
    subprocess.run(["git", *identity, "-C", folder, *map(str, arguments)], check=True, capture_output=True)


def make_repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def import_past(machine, *paths):
    """`episodic import` in this process. Returns how many sessions had each outcome."""
    with machine.memory() as memory:
        return importing.import_transcripts(memory, paths).counts


class Session:
    def __init__(self, machine, cwd="/src/shop", start=None):
        self.machine, self.cwd, self.id = machine, str(cwd), str(uuid.uuid4())
        self.now = time.time() - 3600 if start is None else start
        self.file = machine.home / ".claude/projects/-work" / f"{self.id}.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)

    def write(self, role, content):
        self.now += 1
        record = {
            "type": role,
            "uuid": str(uuid.uuid4()),
            "sessionId": self.id,
            "timestamp": datetime.fromtimestamp(self.now, UTC).isoformat(),
            "cwd": self.cwd,
            "gitBranch": "main",
            "message": {"role": role, "model": "claude-test", "content": content},
        }
        with self.file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, ensure_ascii=False) + "\n")

    def tool(self, name, given, result="", failed=False):
        call = f"toolu_{uuid.uuid4().hex}"
        self.write("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
        self.write("user", [{"type": "tool_result", "tool_use_id": call, "content": result, "is_error": failed}])

    def turn(self, prompt, reply="Done.", tools=(), at=None):
        self.now = self.now if at is None else at
        self.write("user", prompt)
        for tool in tools:
            self.tool(*tool)
        self.write("assistant", [{"type": "text", "text": reply}])
        return self

    def payload(self, event="Stop", **more):
        common = {"session_id": self.id, "transcript_path": str(self.file), "cwd": self.cwd}
        return json.dumps({**common, "hook_event_name": event, **more})

    def hook(self, event="Stop", **more):
        return self.machine.call(ROOT / "bin" / HOOKS[event], input=self.payload(event, **more))

    def record(self, event="Stop"):
        """The hook, then a flush."""
        self.hook(event)
        return self.machine.flush()
