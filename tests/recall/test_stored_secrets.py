"""A secret that older rules left in the store is not shown. It is invented."""

from pathlib import Path

import pyzstd

from lib.formats import layout
from lib.store import saving
from session.capture import snapshot
from session.events import Prompt, Transcript, Turn
from tests.support.lessons import teach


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
