"""A user's machine in a scratch folder."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import tomli_w
from filelock import FileLock

from bin.drain import drain
from lib.formats import front_matter
from lib.memory import Memory
from lib.places import ROOT, Places

DATA = ROOT / "tests/data"
SHARED = ROOT.parent / "shared"
"""Other people's data. Tests that read it skip, saying so, where it is absent."""


class Machine:
    """Has no model and no background worker until a test asks for them. Its store is outside its home."""

    def __init__(self, home, store):
        self.home, self.store = Path(home), Path(store)
        self.places = Places(
            self.home / ".config/episodic/config.toml",
            self.home / ".local/state/episodic",
            self.home / ".local/share/episodic",
        )
        self.staging = self.places.data / "raw-staging"
        self.env = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "EPISODIC_PYTHON": sys.executable,
            "EPISODIC_DEBUG": "1",
        }
        self.config = {}
        self.configure(memories_dir=str(self.store), backend="none", notification_level="none")
        self.places.state.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._office = FileLock(self.places.state / "worker.lock", thread_local=False)
        self._office.acquire()
        lease = self.places.state / "worker.lease"
        lease.write_text(f"{os.getpid()}\n")
        os.utime(lease, (time.time() + 86400,) * 2)

    @property
    def catalog(self):
        return self.memory().local.catalog

    def configure(self, **settings):
        self.config |= settings
        self.places.config.parent.mkdir(parents=True, exist_ok=True)
        self.places.config.write_text(tomli_w.dumps(self.config), "utf-8")

    def use_model(self, model):
        """The quickest way to the mock: over HTTP, with no client in between."""
        self.configure(backend="openai", model="mock", base_url=f"{model.url}/v1")

    def allow_worker(self):
        """Lets hooks and commands start the real background worker."""
        (self.places.state / "worker.lease").unlink(missing_ok=True)
        self._office.release()

    def call(self, *command, input="", code=0, cwd=None, env=None):
        """Runs a program as this user. `code=None` accepts any exit status."""
        data = input if isinstance(input, bytes) else input.encode()
        command = [str(part) for part in command]
        done = subprocess.run(
            command, input=data, capture_output=True, cwd=cwd or self.home, env=self.env | (env or {})
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def run(self, *arguments, **options):
        return self.call(ROOT / "bin/episodic", *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options).stdout)

    def memory(self, **options):
        """For working in this process, which is far quicker than `run`. Use it in a `with`."""
        return Memory(self.places, **{"agent": False} | options)

    def flush(self):
        """`episodic flush` in this process. Returns what went wrong; an unexpected exception fails the test."""
        with self.memory(ignore_timers=True) as memory:
            troubles = drain(memory)
        assert not [trouble for trouble in troubles if " failed: " in trouble and "Error(" in trouble], troubles
        return troubles

    def episodes(self, kind="*"):
        """The store's newest revisions, as {store path: (front matter, body)}."""
        files = sorted(file for file in self.store.glob(f"raw/{kind}/*/*.md") if "__r" not in file.name)
        return {file.relative_to(self.store).as_posix(): front_matter.parse(file.read_bytes()) for file in files}

    def unplug(self):
        self.store.rename(self.store.with_name(self.store.name + "-away"))

    def plug_in(self):
        self.store.with_name(self.store.name + "-away").rename(self.store)

    def processes(self):
        """Whatever is running as this user."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def shut_down(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(processes, timeout=0.2)
        self._office.release()


def make_store(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".mount-canary").touch()
    return folder
