import os
import socket
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from filelock import FileLock

from lib.text import fingerprint
from recording.activity import state
from tests.support.activity import MORNING
from tests.support.model import wait_until


def _installed():
    pins, tools = Path(__file__).with_name("aw-server.txt"), Path(sys.prefix)
    folder = tools / f"aw-server-{fingerprint(pins.read_bytes())}"
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            subprocess.run([tools / "bin/uv", "venv", "-q", "--clear", "--python", sys.executable, folder], check=True)
            install = ["pip", "install", "-q", "--compile-bytecode", "--python", folder / "bin/python", "-r", pins]
            subprocess.run([tools / "bin/uv", *install], check=True)
            (folder / "ready").touch()
    return folder / "bin/aw-server"


class Watcher:
    """Reports to a real ActivityWatch server as its watchers do. Times are minutes from MORNING."""

    def __init__(self, url):
        self.url, self.client = url, httpx.Client(base_url=f"{url}/api/0/", trust_env=False, timeout=60)

    def is_up(self):
        try:
            return self.client.get("info").is_success
        except httpx.TransportError:
            return False

    def empty(self):
        for bucket in self.client.get("buckets/").json():
            self.client.delete(f"buckets/{bucket}").raise_for_status()

    def report(self, bucket, type_, start, end, **data):
        self.client.post(f"buckets/{bucket}", json={"client": "test", "type": type_, "hostname": "desk"})
        at = datetime.fromtimestamp(MORNING + start * 60, UTC).isoformat()
        event = {"timestamp": at, "duration": (end - start) * 60, "data": data}
        self.client.post(f"buckets/{bucket}/events", json=[event]).raise_for_status()

    def window(self, start, end, app, title, bucket="aw-watcher-window_desk", **more):
        self.report(bucket, "currentwindow", start, end, app=app, title=title, **more)

    def tab(self, start, end, url, title, incognito=False):
        data = {"url": url, "title": title, "audible": False, "incognito": incognito, "tabCount": 3}
        self.report("aw-watcher-web-chrome_desk", "web.tab.current", start, end, **data)

    def page(self, start, end, url, title, incognito=False, browser="Google-chrome"):
        self.window(start, end, browser, f"{title} - Google Chrome")
        self.tab(start, end, url, title, incognito)

    def away(self, start, end):
        self.report("aw-watcher-afk_desk", "afkstatus", start, end, status="afk")


@pytest.fixture(scope="session")
def aw_server(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [_installed(), "--testing", "--host", "127.0.0.1", "--port", str(port)]
    home = {"HOME": str(tmp_path_factory.mktemp("activitywatch")), "PATH": os.defpath}
    with subprocess.Popen(command, env=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            watcher = Watcher(f"http://127.0.0.1:{port}")
            wait_until(lambda: server.poll() is not None or watcher.is_up())
            assert server.poll() is None, "aw-server did not start"
            yield watcher
        finally:
            server.kill()


@pytest.fixture
def watcher(aw_server, machine):
    aw_server.empty()
    machine.configure(activitywatch_url=aw_server.url)
    return aw_server


@pytest.fixture
def aw(watcher, machine):
    """With activity enabled from MORNING."""
    with machine.memory() as memory:
        state.enable(memory, MORNING)
    return watcher
