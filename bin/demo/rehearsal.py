"""Plays example sessions through the real hooks and worker, in a folder that stands in for the user's home."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import tomli_w

from lib.errors import Problem
from lib.places import ROOT, Places
from lib.work import running

EXAMPLE = Path(__file__).parent / "example"
_HOOKS = {
    "SessionStart": "session-start.sh",
    "UserPromptSubmit": "session-user-prompt-submit.sh",
    "Stop": "session-stop.sh",
    "SessionEnd": "session-end.sh",
}
_DEADLINE_SECONDS = 90
_PASSED_ON = ("PATH", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH")


class Rehearsal:
    """Runs episodic in a scratch folder, with none of the user's keys, settings or transcripts."""

    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        self.folder = folder
        self.places = Places(folder / "config.toml", folder / "state", folder)
        self.places.config.write_text(tomli_w.dumps({"notification_level": "none", **settings}), "utf-8")
        self._environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self._environment |= {"HOME": str(folder), "EPISODIC_HOME": str(folder), "EPISODIC_PYTHON": sys.executable}

    def play(self, transcript: Path) -> Path:
        """Sends a transcript through the hooks, and returns the episode's file once it is published."""
        first = json.loads(transcript.read_bytes().partition(b"\n")[0])
        copy = shutil.copyfile(transcript, self.folder / f"{first['sessionId']}.jsonl")
        payload = {"session_id": first["sessionId"], "transcript_path": str(copy), "cwd": first["cwd"]}
        for event, script in _HOOKS.items():
            self._call([str(ROOT / "bin" / script)], json.dumps(payload | {"hook_event_name": event}))
        give_up = time.monotonic() + _DEADLINE_SECONDS
        while time.monotonic() < give_up:
            for episode in self.places.local_store.glob(f"raw/session/*/*_{first['sessionId'][:8]}.md"):
                return episode
            time.sleep(0.1)
        raise Problem(f"The hooks ran, but no episode came of it: {self._last_log_line()}")

    def run(self, *arguments: str, text: str = "") -> str:
        return self._call([str(ROOT / "bin/episodic"), *arguments], text)

    def serve(self) -> None:
        """Runs the console on a free port, until the user stops it."""
        command = [str(ROOT / "bin/episodic"), "serve", "--port", "0"]
        with subprocess.Popen(command, env=self._environment, cwd=self.folder) as server:
            try:
                if server.wait():
                    raise Problem("The console stopped; its own message above says why.")
            except KeyboardInterrupt:
                server.terminate()
                server.wait()

    def _call(self, command: list[str], text: str = "") -> str:
        try:
            done = subprocess.run(
                command,
                input=text,
                capture_output=True,
                encoding="utf-8",
                env=self._environment,
                cwd=self.folder,
                timeout=_DEADLINE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            name = Path(command[0]).name
            raise Problem(f"{name} did not finish in {_DEADLINE_SECONDS} s: {self._last_log_line()}") from None
        if done.returncode:
            raise Problem(f"{Path(command[0]).name} failed: {done.stderr.strip()}")
        return done.stdout

    def _last_log_line(self) -> str:
        with suppress(OSError, IndexError):
            return (self.places.state / "logs/worker.log").read_text("utf-8").splitlines()[-1]
        return "the worker left no log, so `episodic worker` may show why."


@contextmanager
def rehearsal(settings: Mapping[str, object], *, keep: bool = False) -> Iterator[Rehearsal]:
    folder = Path(tempfile.mkdtemp(prefix="episodic-demo-"))
    stage = Rehearsal(folder, settings)
    try:
        yield stage
    finally:
        running.stop_worker(stage.places)
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)
