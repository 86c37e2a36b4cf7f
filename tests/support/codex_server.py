"""The real `codex app-server`, which Codex's desktop app and editor extension talk to."""

import itertools
import json
import subprocess
from contextlib import contextmanager


class AppServer:
    def __init__(self, process):
        self.process, self.ids = process, itertools.count(1)

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def wait_for(self, **wanted):
        return next(m for m in map(json.loads, self.process.stdout) if wanted.items() <= m.items())

    def request(self, method, **params):
        self.send(id=(number := next(self.ids)), method=method, params=params)
        answer = self.wait_for(id=number)
        assert "result" in answer, answer
        return answer["result"]

    def turn(self, thread, text):
        """Runs one turn to its end, and returns its id."""
        started = self.request("turn/start", threadId=thread, input=[{"type": "text", "text": text}])
        self.wait_for(method="turn/completed")
        return started["turn"]["id"]


@contextmanager
def app_server(machine):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = ["codex", "app-server", "--disable", "plugins", "--disable", "apps"]
    with subprocess.Popen(command, cwd=machine.home, env=machine.env, text=True, **pipes) as process:
        server = AppServer(process)
        server.request(
            "initialize", clientInfo={"name": "test", "version": "1"}, capabilities={"experimentalApi": True}
        )
        server.send(method="initialized")
        yield server
