"""Saves episodes quickly, and reads the wiki as its user would. Every name here is invented."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from lib.formats import front_matter, layout
from lib.store import saving
from lib.text import fingerprint

START = datetime(2026, 4, 1, 9, tzinfo=UTC)


def record(number, kind="minutes", body="", **meta):
    """The path, front matter and body of an episode that is the same whenever it is made."""
    when, name = START + timedelta(hours=number), fingerprint(kind, str(number))
    meta = {"kind": kind, "id": name, "title": f"Record {number}", "created_at": when} | meta
    return layout.record_path(kind, when, meta["title"], name), meta, body or f"Body {number}."


def save(machine, number, kind="minutes", body="", **meta):
    path, meta, body = record(number, kind, body, **meta)
    with machine.memory() as memory:
        saving.save_episode(memory, path, meta, body)
    return path


def pages(machine):
    folder = machine.store / "wiki"
    return {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in sorted(folder.rglob("*.md"))}


def meta_of(machine, page):
    return front_matter.parse((machine.store / "wiki" / page).read_bytes())[0]


def people(machine):
    return {file.stem for file in (machine.store / "wiki/people").glob("*.md")}


def edit(machine, page, old, new):
    file = machine.store / "wiki" / page
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), "utf-8")


def broken_links(machine):
    return [
        (name, target)
        for name, text in pages(machine).items()
        for target in re.findall(r"(?<!\\)\]\(([^)]+)\)", text)
        if not ((machine.store / "wiki" / name).parent / unquote(target)).exists()
    ]
