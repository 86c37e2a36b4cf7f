"""Writes state.tar.xz. Run it from a checkout of 4.0.0, as README.md says. Everything in it is invented."""

import os
import shutil
import sys
import tarfile
import time
from pathlib import Path

from lib import pauses
from tests.support.control import announce, capture, forget, parrot, record, save
from tests.support.machine import Machine, make_store
from tests.support.model import Model
from tests.support.sessions import Session

home = Path(os.environ["HOME"])
machine, model = Machine(home, make_store(home / "nas")), Model()
(machine.store / "store.toml").write_text('format = 1\ntimezone = "Asia/Tokyo"\nprivate_kinds = ["diary"]\n')
model.answer = parrot
machine.use_model(model)
record(Session(machine).turn("Fix the zqsummarized basket"))
record(forgotten := Session(machine).turn("About zqforgotten plans"))
save(machine, "Agreed on zqminutes", "minutes", participants=["森川千夏"])
save(machine, "A zqprivate day")
machine.flush()
page = next(machine.store.glob("wiki/projects/*.md"))
page.write_text(page.read_text().replace("\n## ", "\nMy zqnote here.\n\n## ", 1))
machine.flush()
forget(machine, forgotten.id)
machine.flush()
pauses.pause(machine.places)
time.sleep(1)
pauses.resume(machine.places)
machine.unplug()
save(machine, "A zqstaged day")
capture(Session(machine).turn("Done on the zqtrain"))
announce(Session(machine).turn("Still zqqueued"))
machine.plug_in()
model.close()
for name in ("logs", "locks"):
    shutil.rmtree(machine.places.state / name)
for file in [*machine.places.state.glob("*.lock"), machine.places.state / "worker.lease"]:
    file.unlink()
with tarfile.open(sys.argv[1], "w:xz") as archive:
    for name in (".local", ".claude", "nas"):
        archive.add(home / name, name)
