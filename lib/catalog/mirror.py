"""The only writer of the catalog's own tables: a file's bytes go in, or the file goes out."""

import sqlite3
from datetime import tzinfo

import msgspec

from lib import database
from lib.catalog import changes
from lib.errors import BadInput
from lib.formats import edits, episode_file, facts, layout
from lib.formats.episode import Episode
from lib.text import fingerprint, fold, nfc

LABELS = {
    "tag": "tags",
    "person": "participants",
    "session": "session_id",
    "url": "source_url",
    "type": "type",
    "repository": "repository",
    "encoding": "read_as",
    "automated": "automated",
}
"""What an episode can be looked up by, and the front-matter key that holds it."""
MAX_SNAPSHOT_BYTES = 64 * 2**20
_BATCH_EPISODES = 500
_CHANGE_KEYS: dict[layout.Area, str] = {"episode": "id", "fact": "type || '/' || subject", "edit": "type"}
_MERGED = "merged:"
"""Begins the keys in `project_names` that were derived, rather than chosen by the user."""
_ZSTD = b"\x28\xb5\x2f\xfd"


def absorb(
    db: sqlite3.Connection, path: str, data: bytes, zone: tzinfo, *, staged: bool, stamp: str = "", modified: float = 0
) -> bool:
    """True if this was news. A file that cannot be read is listed with the reason, and otherwise left out."""
    digest = fingerprint(data)
    with database.transaction(db):
        if known := db.execute("SELECT staged FROM files WHERE (path, digest) = (?, ?)", (path, digest)).fetchone():
            db.execute("UPDATE files SET stamp = ?, staged = ? WHERE path = ?", (stamp, staged, path))
            if has_moved := known["staged"] != staged:
                _set_staged(db, path, staged)
            return (bool(modified) and _retime(db, path, zone, modified)) or has_moved
        drop(db, path)
        error = None
        try:
            _insert(db, path, data, zone, staged, modified)
        except (BadInput, msgspec.MsgspecError, ValueError, OverflowError, RecursionError) as problem:
            error = str(problem)
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", (path, stamp, digest, staged, error))
    return True


def content(db: sqlite3.Connection, path: str) -> bytes | None:
    """A file's bytes as they were last read, or None if it is unknown or unreadable. A snapshot's are compressed."""
    area = layout.area(path)
    if area == "episode":
        query = "SELECT is_whole, data, body FROM episode_heads JOIN episodes USING (path) WHERE path = ?"
        row = db.execute(query, (path,)).fetchone()
        return row["data"] + (b"" if row["is_whole"] else row["body"].encode()) if row else None
    column = "json" if area in ("fact", "edit") else "data"
    row = area and db.execute(f"SELECT {column} FROM {area}s WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def _set_staged(db: sqlite3.Connection, path: str, staged: bool) -> None:
    """Publishing leaves a file's bytes as they were, so it need not be parsed again."""
    if (area := layout.area(path)) in _CHANGE_KEYS:
        query = f"UPDATE {area}s SET staged = ? WHERE path = ? RETURNING {_CHANGE_KEYS[area]}"
        for (key,) in db.execute(query, (staged, path)).fetchall():
            changes.note(db, area, key)


def drop(db: sqlite3.Connection, path: str) -> None:
    with database.transaction(db):
        if not db.execute("DELETE FROM files WHERE path = ?", (path,)).rowcount:
            return
        area = layout.area(path)
        if area == "episode":
            db.execute("DELETE FROM labels WHERE path = ?", (path,))
            db.execute("DELETE FROM episode_heads WHERE path = ?", (path,))
            for (episode_id,) in db.execute("DELETE FROM episodes WHERE path = ? RETURNING id", (path,)).fetchall():
                _elect(db, episode_id)
        elif area == "fact":
            db.execute("DELETE FROM fact_inputs WHERE path = ?", (path,))
            for row in db.execute("DELETE FROM facts WHERE path = ? RETURNING type, subject", (path,)).fetchall():
                changes.note(db, area, "/".join(row))
        elif area == "edit":
            for (kind,) in db.execute("DELETE FROM edits WHERE path = ? RETURNING type", (path,)).fetchall():
                changes.note(db, area, kind)
        elif area == "snapshot":
            db.execute("DELETE FROM snapshots WHERE path = ?", (path,))
            _note_snapshot(db, path)
        elif area == "page":
            db.execute("DELETE FROM pages WHERE path = ?", (path,))
            changes.note(db, area, path)


def _insert(db: sqlite3.Connection, path: str, data: bytes, zone: tzinfo, staged: bool, modified: float) -> None:
    area = layout.area(path)
    if area == "episode":
        episode = episode_file.parse(path, data, zone, modified)
        _insert_episode(db, episode, staged)
        head = data.removesuffix(episode.body.encode())
        db.execute("REPLACE INTO episode_heads VALUES (?, ?, ?)", (path, head == data, head))
        db.execute("DELETE FROM zone WHERE name != ?", (str(zone),))
    elif area == "fact":
        fact = facts.decoder(facts.Fact, msgspec.Raw).decode(data)
        _require_name(path, fact.path if fact.subject else "")
        row = (path, fact.type, fact.subject, fact.fingerprint, staged, data)
        db.execute("INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?)", row)
        db.executemany("INSERT INTO fact_inputs VALUES (?, ?)", [(episode, path) for episode in fact.inputs])
        changes.note(db, area, f"{fact.type}/{fact.subject}")
    elif area == "edit":
        edit = facts.decoder(edits.Edit, msgspec.Raw).decode(data)
        _require_name(path, edit.path)
        db.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?)", (path, edit.type, edit.clock, staged, data))
        changes.note(db, area, edit.type)
    elif area == "snapshot":
        import pyzstd

        if len(data) > MAX_SNAPSHOT_BYTES:
            raise BadInput(f"it is larger than {MAX_SNAPSHOT_BYTES // 2**20} MiB, so it is not searched")
        packed = data if data.startswith(_ZSTD) else pyzstd.compress(data)
        db.execute("INSERT INTO snapshots VALUES (?, ?, ?)", (path, layout.snapshot_owner(path), packed))
        _note_snapshot(db, path)
    elif area == "page":
        db.execute("INSERT INTO pages VALUES (?, ?)", (path, data))
        changes.note(db, area, path)


def _require_name(path: str, own: str) -> None:
    """Whatever a sync tool calls its copy, the copy must not count a second time."""
    if path != nfc(own):
        raise BadInput("its name is not the one that its content gives, so it is taken for a copy")


def _retime(db: sqlite3.Connection, path: str, zone: tzinfo, modified: float | None = None) -> bool:
    """Times depend on more than a file's bytes, and every machine must arrive at the same ones."""
    if not (row := db.execute("SELECT id, meta, start, end, spans FROM episodes WHERE path = ?", (path,)).fetchone()):
        return False
    start, end, spans = episode_file.times(path, msgspec.json.decode(row["meta"]), zone, modified or row["start"])
    times = (start, end, msgspec.json.encode(spans).decode())
    if times == tuple(row)[2:]:
        return False
    db.execute("UPDATE episodes SET start = ?, end = ?, spans = ? WHERE path = ?", (*times, path))
    _elect(db, row["id"])
    return True


def follow_zone(db: sqlite3.Connection, zone: tzinfo) -> bool:
    """Reads the times that name no offset again, if the store's time zone has changed. True if any moved."""
    if db.execute("SELECT 1 FROM zone WHERE name = ?", (str(zone),)).fetchone():
        return False
    db.execute("DELETE FROM zone")
    paths, moved = [path for (path,) in db.execute("SELECT path FROM episodes")], False
    for at in range(0, len(paths), _BATCH_EPISODES):
        with database.transaction(db):
            for path in paths[at : at + _BATCH_EPISODES]:
                moved |= _retime(db, path, zone)
    db.execute("INSERT INTO zone VALUES (?)", (str(zone),))
    return moved


def _insert_episode(db: sqlite3.Connection, episode: Episode, staged: bool) -> None:
    row = msgspec.structs.asdict(episode) | {"staged": staged, "current": False}
    row["project"] = _project(_project_names(db), episode.text("repository"), episode.project)
    row |= {key: msgspec.json.encode(row[key]).decode() for key in ("spans", "meta")}
    db.execute(f"INSERT INTO episodes ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values()))
    for name, key in LABELS.items():
        values = episode.items(key) if key.endswith("s") else [episode.text(key)]
        rows = [(name, fold(value), episode.path) for value in values if value]
        db.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", rows)
    _elect(db, episode.id)


def _project_names(db: sqlite3.Connection) -> dict[str, str]:
    return dict(map(tuple, db.execute("SELECT * FROM project_names")))


def _project(names: dict[str, str], repository: str | None, written: str) -> str:
    """Returns the user's name for an episode's project, or else that of the project which it was merged into."""
    merged = names.get(f"{_MERGED}{repository or written}", written)
    return names.get(repository or "") or names.get(written) or names.get(merged, merged)


def merged_project(db: sqlite3.Connection, repository: str) -> str:
    """Returns the name of the project that a repository key was merged into, or ""."""
    return _project(_project_names(db), repository, "")


def rename_projects(db: sqlite3.Connection, names: dict[str, str]) -> None:
    """Applies the user's names to episodes, whose files keep the name that they were written with."""
    _set_project_names(db, {key: name for key, name in _project_names(db).items() if key.startswith(_MERGED)} | names)


def merge_projects(db: sqlite3.Connection, names: dict[str, str]) -> None:
    """Applies the names of merged projects, by repository key or, for episodes with none, by their written name."""
    chosen = {key: name for key, name in _project_names(db).items() if not key.startswith(_MERGED)}
    _set_project_names(db, chosen | {_MERGED + key: name for key, name in names.items()})


def _set_project_names(db: sqlite3.Connection, names: dict[str, str]) -> None:
    if names == _project_names(db):
        return
    with database.transaction(db):
        db.execute("DELETE FROM project_names")
        db.executemany("INSERT INTO project_names VALUES (?, ?)", names.items())
        query = """SELECT path, id, project, json_extract(meta, '$.repository'), json_extract(meta, '$.project')
                   FROM episodes WHERE length(project)"""
        for path, episode_id, shown, repository, written in db.execute(query).fetchall():
            if (wanted := _project(names, repository, nfc(written.strip()))) != shown:
                db.execute("UPDATE episodes SET project = ? WHERE path = ?", (wanted, path))
                changes.note(db, "episode", episode_id)


def _elect(db: sqlite3.Connection, episode_id: str) -> None:
    """Of the files that share an id, every machine picks the same one to stand for it."""
    best = """SELECT path FROM episodes WHERE id = ?1
              ORDER BY status = 'superseded', json_extract(meta, '$.summary') IS 'digest', end DESC,
                       length(path), path LIMIT 1"""
    db.execute(
        f"UPDATE episodes SET current = NOT current WHERE id = ?1 AND current != (path = ({best}))", (episode_id,)
    )
    changes.note(db, "episode", episode_id)


def _note_snapshot(db: sqlite3.Connection, path: str) -> None:
    for (owner,) in db.execute("SELECT id FROM episodes WHERE path = ?", (layout.snapshot_owner(path),)).fetchall():
        changes.note(db, "snapshot", owner)
