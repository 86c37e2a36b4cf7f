"""Saves a user's files as minutes or diary entries, one file or a whole folder."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import front_matter, user_notes
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.gate import Gate
from lib.text import clean, fingerprint, nfc
from recording import documents, records
from recording.diary import diary_record
from recording.minutes import minutes_record


class Given(NamedTuple):
    """What the command line says. It goes before what a note says of itself."""

    kind: str
    title: str = ""
    date: str = ""
    participants: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    project: str = ""
    related_session: str = ""
    mood: str = ""
    encoding: str = ""


def details_of(name: str, body: str) -> dict[str, Any]:
    """Returns the date, title, participants and tags that a file gives in its name and at its top."""
    meta: dict[str, Any] = {}
    with suppress(BadInput):  # the text is saved whole anyway
        meta = front_matter.parse(clean(body).encode())[0]
    return user_notes.details(clean(name), meta, body)


def details_of_file(kind: str, file: Path, body: str) -> dict[str, Any]:
    """Like `details_of`, for a file that is saved alone."""
    name = f"{file.absolute().parent.name}/{file.name}"
    own = details_of(name if user_notes.is_named_by_folder(name) else file.name, body)
    if kind == "diary":
        own.pop("title", None)  # the model writes one
    else:
        own.setdefault("title", _default_title(file, body))
    return own


def _default_title(file: Path, body: str) -> str:
    return user_notes.first_words(user_notes.prose(body)) or file.stem


def record_of(memory: Memory, given: Given, document: documents.Document, own: dict[str, Any]) -> records.Record:
    """Returns the record of one document. `own` is from `details_of`."""
    title, date = given.title or own.get("title", ""), given.date or own.get("date", "")
    tags = [*given.tags, *own.get("tags", ())]
    if given.kind == "diary":
        people = own.get("participants", ())
        return diary_record(memory, document.body, title=title, people=people, mood=given.mood, tags=tags, date=date)
    return minutes_record(
        memory,
        title,
        document.body,
        participants=given.participants,
        present=[*own.get("participants", ()), *document.speakers],
        tags=tags,
        related_session=given.related_session,
        project=given.project,
        date=date,
    )


def files_in(folder: Path, tell: Callable[[str], None]) -> Iterator[Path]:
    """Yields the notes under a folder, and names all else. Hidden files and Logseq's backups are not notes."""
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: tell(f"Skipped {error.filename}: {error.strerror}.")
    ):
        for name in sorted(folders):
            inner = Path(parent, name)
            if name.startswith(".") or inner.is_symlink() or (inner / "config.edn").exists():
                folders.remove(name)
                tell(f"Skipped {inner}/: it is hidden, a link, or an app's own folder.")
        folders.sort()
        for file in (Path(parent, name) for name in sorted(names) if name != ".DS_Store" and name[:2] != "._"):
            if file.suffix.lower() in documents.SUFFIXES and file.is_file() and not file.name.startswith("."):
                yield file
            else:
                tell(f"Skipped {file}: it is hidden, or not text, captions or a .docx file.")


def _is_edit(old: str, new: str) -> bool:
    """Whether a file still has half of its old text. If not, its name was used again for another note."""
    pieces = [old[at : at + 8] for at in range(0, min(len(old), 4000), 8)]
    return sum(piece in new for piece in pieces) * 2 >= len(pieces)


class FolderImport:
    """Saves each note of a folder once. A note that has changed since it was saved becomes a new revision."""

    def __init__(self, memory: Memory, given: Given, folder: Path, tell: Callable[[str], None]) -> None:
        self._memory, self._given, self._folder, self._tell = memory, given, folder.resolve(), tell
        self._gate = Gate.load(memory)
        earlier = memory.episodes.find(kinds=[given.kind], current=True)
        self._by_content = {one.text("note_hash"): one.id for one in earlier if one.text("note_hash")}
        self._by_file: dict[str, list[Episode]] = defaultdict(list)
        for one in earlier:
            self._by_file[one.text("note_file")].append(one)
        self.saved: list[str] = []
        self.unchanged: list[str] = []

    def add(self, file: Path) -> None:
        """Stages the notes of one file. Raises BadInput if it cannot be read."""
        is_meeting = self._given.kind == "minutes"
        document = documents.read(file, is_meeting=is_meeting, encoding=self._given.encoding, tell=self._tell)
        place = file.parent.resolve() / file.name
        name = nfc(place.relative_to(self._folder.parent).as_posix())
        entries = user_notes.entries(document.body)
        for entry in entries:
            # The entries of a journal share a file, and are told apart by their first lines.
            line = entry.partition("\n")[0] if len(entries) > 1 else ""
            own = details_of(name, entry)
            if line:
                own.pop("title", None)
            self._add_note(
                file,
                fingerprint(self._given.kind, str(place), line, own.get("date", "")),
                document._replace(body=entry),
                own,
            )

    def _add_note(self, file: Path, source: str, document: documents.Document, own: dict[str, Any]) -> None:
        memory = self._memory
        content = fingerprint(self._given.kind, own.get("date", ""), own.get("title", ""), document.body)
        if content in self._by_content:
            self.unchanged.append(self._by_content[content])
            return
        earlier = next((one for one in self._by_file[source] if _is_edit(one.body, document.body)), None)
        episode_id = earlier.id if earlier else fingerprint(source, content) if self._by_file[source] else source
        if not self._gate.admits_episode(episode_id):
            self._tell(f"Skipped a note in {file}: it was forgotten earlier.")
            return
        if "date" not in own:
            own["date"] = clock.iso(earlier.start if earlier else file.stat().st_mtime, memory.zone)
        if self._given.kind == "minutes":
            own.setdefault("title", _default_title(file, document.body))
        record = record_of(memory, self._given, document, own)
        meta = {**record.meta, "summary": "on-request", "note_file": source, "note_hash": content}
        records.stage(memory, records.Record(episode_id, earlier.path if earlier else record.path, meta, record.body))
        self._by_content[content] = episode_id
        self.saved.append(episode_id)
        records.tell_unread(str(file), record.body, self._tell)
