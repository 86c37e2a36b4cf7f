"""`episodic minutes` and `diary`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from lib.errors import BadInput, StoreAway
from lib.formats import user_notes
from lib.memory import Memory
from lib.output import warn
from lib.store import scanning
from lib.work import wake
from recall import projects
from recording import documents, notes, records, user_text
from recording.commands import Date, Out, Tags, announce

FromFile = Annotated[
    Path | None,
    typer.Option(
        "--from-file", metavar="PATH", help="Read text, WebVTT, SRT or .docx, or a folder of them, not standard input."
    ),
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text's encoding, if it is not detected rightly.")]
Summarize = Annotated[bool, typer.Option("--summarize", help="Have a model read a folder's notes too.")]


def minutes(
    title: Annotated[str, typer.Option(metavar="TEXT", help="What the meeting was about. A file may give it.")] = "",
    participants: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Names, separated by commas.")] = None,
    tags: Tags = None,
    project: Annotated[str, typer.Option(metavar="NAME", help="The project it was about, or its folder.")] = "",
    related_session: Annotated[str, typer.Option(metavar="ID", help="The agent's session that it belongs with.")] = "",
    date: Date = "",
    from_file: FromFile = None,
    encoding: Encoding = "",
    summarize: Summarize = False,
    out: Out = None,
) -> None:
    """Save the minutes or the transcript of a meeting, and print the path."""
    names, labels = tuple(participants or ()), tuple(tags or ())
    given = notes.Given("minutes", title, date, names, labels, project, related_session, encoding=encoding)
    _save(given, from_file, out, summarize)


def diary(
    mood: Annotated[str, typer.Option(metavar="TEXT", help="How you feel, in a word or two.")] = "",
    tags: Tags = None,
    date: Date = "",
    from_file: FromFile = None,
    encoding: Encoding = "",
    summarize: Summarize = False,
    out: Out = None,
) -> None:
    """Save a diary entry, read from standard input, and print its path."""
    given = notes.Given("diary", date=date, tags=tuple(tags or ()), mood=mood, encoding=encoding)
    _save(given, from_file, out, summarize)


def _save(given: notes.Given, file: Path | None, out: Path | None, summarize: bool) -> None:
    if file and file.expanduser().is_dir():
        if given.title or given.date or out:
            raise BadInput("--title, --date and --out are for one note; leave them out for a folder.")
        with Memory() as memory:
            _save_folder(memory, _with_project(memory, given), file.expanduser(), summarize)
        return
    document = documents.read(file, is_meeting=given.kind == "minutes", encoding=given.encoding, tell=warn)
    is_journal = given.kind == "diary" and user_notes.is_journal(document.body)
    if is_journal and file and file.expanduser().is_file() and not (given.date or out):
        with Memory() as memory:
            _save_folder(memory, given, file.expanduser(), summarize)
        return
    own = {} if not file or user_text.is_piped(file) else notes.details_of_file(given.kind, file, document.body)
    with Memory() as memory:
        record = notes.record_of(memory, _with_project(memory, given), document, own)
        saved = records.save(memory, record, out)
    if own.get("date") and not given.date:
        warn(f"It is dated {record.meta['date']}, as the file says; --date gives another.")
    records.tell_unread("The text", record.body, warn)
    announce(saved)


def _with_project(memory: Memory, given: notes.Given) -> notes.Given:
    name = given.project.strip() and projects.resolve(memory, given.project)
    if name and not memory.episodes.has(project=name, retired=True):
        warn(f"Nothing is recorded for a project {name!r} yet, so this starts one.")
    return given._replace(project=name)


def _save_folder(memory: Memory, given: notes.Given, folder: Path, summarize: bool) -> None:
    """Saves each note of a folder, or each entry of one journal file."""
    from rich.console import Console
    from rich.progress import track

    if folder.resolve().is_relative_to(memory.root.resolve()) or memory.root.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"{folder} holds the store or is part of it; give a folder that has only your notes.")
    with suppress(StoreAway):  # another machine may have saved the same notes
        scanning.scan(memory)
    work = notes.FolderImport(memory, given, folder, warn)
    files = list(notes.files_in(folder, warn)) if folder.is_dir() else [folder]
    try:
        for file in track(
            files, "Saving", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        ):
            try:
                work.add(file)
            except BadInput as error:
                warn(f"Skipped {file}: {error}")
        waiting = _ask_model(memory, [*work.saved, *work.unchanged]) if summarize else 0
    finally:
        wake.wake(memory.places)
    if not work.saved and not work.unchanged:
        raise BadInput(
            f"{folder} has no notes that can be saved; give a folder of {', '.join(documents.SUFFIXES)} files."
        )
    print(f"Notes saved: {len(work.saved)}. Already there: {len(work.unchanged)}.")
    print(f"A model will read {waiting}." if summarize else "No model reads them unless you add --summarize.")


def _ask_model(memory: Memory, episode_ids: list[str]) -> int:
    """Queues those that no model has read, and returns how many."""
    from lib import model
    from wiki.extraction import answers, extractor

    if not model.backend_for(memory, "wiki"):
        warn("No model is set up; install Codex or Claude Code, or set `backend` in config.toml.")
        return 0
    episodes = filter(None, map(memory.public.get, dict.fromkeys(episode_ids)))
    unread = [episode for episode in episodes if not answers.extraction(memory, episode, published=False)]
    for episode in unread:
        extractor.request(memory, episode)
    return len(unread)
