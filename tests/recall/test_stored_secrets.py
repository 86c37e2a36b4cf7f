"""A secret that older rules left in the store is not shown. It is invented."""

from pathlib import Path
from unittest import mock

import pytest
import pyzstd
from starlette.testclient import TestClient

from lib.formats import layout
from lib.privacy import redaction
from lib.store import saving
from serve.console import app
from serve.console.access import Access
from session.capture import snapshot
from session.events import Prompt, Transcript, Turn
from tests.support.console import sign_in
from tests.support.lessons import lesson, teach


def test_a_secret_in_an_older_report_and_snapshot_is_not_shown(machine):
    text = "The okapi meeting. パスコード: 4Rw8Tn"
    session = teach(machine, "work", 0, {}, body=text)
    packed = snapshot.dump(Transcript("claude", "work", Path(), list), [Turn("t", [Prompt(id="t", at=1, text=text)])])
    older = pyzstd.compress(pyzstd.decompress(packed).replace(b'"redaction"', b'"other"'))
    with machine.memory() as memory:
        saving.stage(memory, layout.snapshot_path(memory.episodes.get(session).path), older)
    for command in (("show", session), ("search", "okapi"), ("extract", session, "grep", "okapi")):
        shown = machine.run(*command).stdout
        assert "パスコード: [REDACTED]" in shown.replace("\\", "")
        assert "4Rw8Tn" not in shown


@pytest.fixture
def older_session(machine):
    """A session whose title, summary and lesson hold the secret, with its wiki pages made."""
    text = "okapi パスコード: 4Rw8Tn"
    summary = {"title": text, "overview": text, "done": [text], "knowledge": [lesson(text)]}
    with mock.patch.object(redaction, "_finder", lambda: lambda _: []):
        teach(machine, "work", 0, summary, title=text)
        machine.flush()
    assert "4Rw8Tn" in (machine.store / "wiki/projects/shop.md").read_text()


@pytest.mark.parametrize(
    "command", ["recent", "show wiki/projects/shop.md", "timeline 2026-05-28", "timeline", "standup --date 2026-05-28"]
)
def test_a_secret_in_an_older_title_or_page_is_not_listed(machine, older_session, command):
    shown = machine.run(*command.split()).stdout
    assert "okapi" in shown
    assert "4Rw8Tn" not in shown


def test_a_secret_in_an_older_title_or_page_is_not_in_the_console(machine, older_session):
    served = app.build(machine.places, Access("an-invented-token"), by_agent=False)
    console = sign_in(TestClient(served, "http://localhost"), "an-invented-token")
    for address in ("/", "/timeline", "/timeline?period=2026-05-28", "/wiki/projects/shop.md"):
        shown = console.get(address).text
        assert "okapi" in shown, address
        assert "4Rw8Tn" not in shown, address
