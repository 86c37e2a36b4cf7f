"""Copies what a client recorded into tests/data/agents, without this machine's paths or the vendor's prompts."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

RECORDED = Path(__file__).parent.parent / "data/agents"
DATABASE = ".local/share/opencode/opencode.db"
_TABLES = ("project", "session", "message", "part", "session_v2", "session_message")
_FILES = (
    ".gemini/tmp/*/.project_root",
    ".gemini/tmp/*/chats/**/*.jsonl",
    ".pi/agent/sessions/*/*.jsonl",
    ".qwen/projects/*/*/**/*.jsonl",
    ".kimi-code/sessions/*/*/state.json",
    ".kimi-code/sessions/*/*/agents/*/wire.jsonl",
)
_BULKY = ("tools", "toolsAdded", "sections", "uiEvent", "activeToolNames", "usage")


def _cut(value):
    if isinstance(value, dict):
        return {key: _cut(item) for key, item in value.items() if key not in _BULKY}
    if isinstance(value, list):
        return [_cut(item) for item in value]
    return f"{value[:30]}[cut]" if isinstance(value, str) and len(value) > 250 else value


def _compact(text):
    return json.dumps(_cut(json.loads(text)), ensure_ascii=False, separators=(",", ":"))


def _dump(path, rewritten):
    """Returns the sessions' tables as SQL."""
    with closing(sqlite3.connect(path)) as db, closing(sqlite3.connect(":memory:")) as copy:
        copy.create_function("compact", 1, lambda text: _compact(rewritten(text)))
        for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if name in _TABLES:
                columns = [row[1] for row in db.execute(f"PRAGMA table_info({name})")]
                values = ", ".join("compact(?)" if column == "data" else "?" for column in columns)
                copy.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
                copy.executemany(f"INSERT INTO {name} VALUES ({values})", db.execute(f"SELECT * FROM {name}"))
        return "\n".join(copy.iterdump()) + "\n"


def save(name, home):
    """Replaces the fixture of the client `name` with the sessions in its scratch HOME."""

    def rewritten(text):
        slug = re.sub(r"\W", "-", str(home))
        return text.replace(str(home), "/home/dev").replace(slug, "-home-dev").replace(str(home.parent), "/opt/client")

    found = {"opencode.sql": _dump(home / DATABASE, rewritten)} if (home / DATABASE).exists() else {}
    for file in (file for pattern in _FILES for file in home.glob(pattern)):
        text = rewritten(file.read_text())
        short = "".join(f"{_compact(line)}\n" for line in text.splitlines()) if file.suffix else text
        found[rewritten(str(file.relative_to(home))).partition("/")[2]] = short
    shutil.rmtree(RECORDED / name, ignore_errors=True)
    for relative, text in found.items():
        (RECORDED / name / relative).parent.mkdir(parents=True, exist_ok=True)
        (RECORDED / name / relative).write_text(rewritten(text))


def install(name, home):
    """Puts a fixture where its client keeps its sessions. Returns the folder or the database."""
    if not name.startswith("opencode"):
        return shutil.copytree(RECORDED / name, home / (".kimi-code" if name == "kimi" else f".{name}"))
    (home / DATABASE).parent.mkdir(parents=True)
    with closing(sqlite3.connect(home / DATABASE)) as db:
        db.executescript((RECORDED / name / "opencode.sql").read_text())
    return home / DATABASE
