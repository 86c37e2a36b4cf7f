import errno
import os
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from recording.activity import commands, state, stretches
from recording.activity.sources import browser_history
from tests.support.activity import MORNING, recorded, traces
from tests.support.model import wait_until

QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
--disable-sync"""


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        moved = self.path == "/secret-hop"
        self.send_response(302 if moved else 200)
        self.send_header(*("location", "/landing") if moved else ("content-type", "text/html; charset=utf-8"))
        self.end_headers()
        self.wfile.write(f"<title>ページ {self.path[1:].partition('?')[0]}</title>".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def pages(machine):
    return [(d.app, d.title, d.url) for episode in recorded(machine) for d in stretches.documents_of(episode)]


def test_a_running_chromiums_history_is_read_without_what_is_private(machine, new_machine, port):
    machine.configure(activitywatch_url="", activity_exclude_sites=["localhost"])
    site, folder = f"http://127.0.0.1:{port}", machine.home / ".config/chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch_persistent_context(
            folder, executable_path=shutil.which("chromium"), args=QUIET.split()
        )
        page = browser.pages[0]
        page.goto(f"{site}/secret-earlier")
        with machine.memory() as memory:
            state.enable(memory)
            [profile] = browser_history.profiles(memory)
        browser.browser.new_context().new_page().goto(f"{site}/secret-incognito")
        page.goto(f"http://localhost:{port}/secret-excluded")
        page.goto(f"http://dana:secret-password@127.0.0.1:{port}/proposal?page=2&access_token=secret-token")
        page.goto(f"{site}/secret-hop")
        # Chromium commits every ten seconds.
        wait_until(lambda: "ページ landing" in [visit.title for visit in profile.read(MORNING, MORNING + 2 * 86400)])
        machine.flush()
        browser.close()
    proposal, landing = (
        ("Chromium", f"ページ {p.partition('?')[0]}", f"{site}/{p}") for p in ("proposal?page=2", "landing")
    )
    assert sorted(pages(machine)) == [landing, proposal]
    assert traces(machine, "secret-") == []

    # Sync needs an account, so its marks are made by hand.
    with closing(sqlite3.connect(profile.file)) as db, db:
        db.execute("UPDATE visits SET originator_cache_guid = 'phone' WHERE id = 1")
        db.execute("INSERT INTO visit_source SELECT max(id), 0 FROM visits")
    other = new_machine("other", machine.store.with_name("elsewhere"))
    other.configure(activitywatch_url="", activity_exclude_sites=["localhost"], activity_browser_profiles=[str(folder)])
    with other.memory() as memory:
        state.enable(memory, MORNING)
    other.flush()
    assert pages(other) == [proposal]


def test_a_file_that_is_no_history_is_named_and_stops_nothing(machine):
    (machine.home / "History").write_text("not a database")
    machine.configure(activitywatch_url="", activity_browser_profiles=["~/History", "~/missing"])
    with machine.memory() as memory:
        state.enable(memory, MORNING)
        problems = [source.problem for source in commands.status_of(memory).sources]
    assert "not a database" in problems[0] and "No such file" in problems[1]
    assert machine.flush() == []


def test_a_copy_left_by_a_killed_worker_goes_even_when_disabled(machine):
    with machine.memory() as memory:
        state.scratch(memory).mkdir()
        (state.scratch(memory) / "History").write_text("secret-copy")
    machine.flush()
    assert traces(machine, "secret-copy") == []


def test_a_denied_profile_is_named_in_status_until_it_can_be_read(machine, monkeypatch):
    folder = machine.home / "Library/Application Support/Google/Chrome"
    (folder / "Default").mkdir(parents=True)
    machine.configure(activitywatch_url="")

    def denying(real):
        def call(path, *arguments, **options):
            if str(path).startswith(str(folder)):
                raise PermissionError(errno.EPERM, "Operation not permitted")
            return real(path, *arguments, **options)

        return call

    with machine.memory() as memory:
        state.enable(memory, MORNING)
    with monkeypatch.context() as mac:
        mac.setattr(browser_history, "sys", SimpleNamespace(platform="darwin"))
        for name in ("listdir", "scandir", "stat"):
            mac.setattr(os, name, denying(getattr(os, name)))
        machine.flush()
    shown = machine.run("status").stdout
    assert "Chrome's history" in shown
    assert "Full Disk Access" in shown
    machine.flush()
    assert machine.json("status")["denied"] == []
