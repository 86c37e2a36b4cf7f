"""`episodic wiki`."""

import json
import time
from contextlib import suppress
from typing import Annotated

import msgspec
import typer

from lib import model
from lib.dates import clock
from lib.errors import BadInput, Problem, StoreAway
from lib.formats.kinds import WIKI_FOLDERS
from lib.memory import Memory
from lib.output import warn
from lib.store import scanning
from lib.text import split_list
from lib.work import wake
from wiki import upkeep
from wiki.extraction import extractor
from wiki.extraction.answers import Named
from wiki.pages import engine, written
from wiki.people import commands as people_commands
from wiki.upkeep import StoreOption, UnusedOption

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Look after the wiki.")


@app.command()
def rebuild(memories_dir: StoreOption = None) -> None:
    """Make every page again, with no model call. What you wrote on pages is kept."""
    with upkeep.working(memories_dir, write=False) as memory:
        memory.share()
        engine.WIKI.reset(memory)
        upkeep.catch_up(memory)
        count = len(written.paths(memory))
        print(f"{count} page{' is' if count == 1 else 's are'} up to date in {memory.root / 'wiki'}.")


app.registered_commands += people_commands.app.registered_commands


@app.command(hidden=True)
def enqueue(
    episode: str,
    kind: Annotated[str, typer.Option(help="person or org puts the episode on that page, with no model call.")] = "",
    memories_dir: UnusedOption = "",
    name: str = "",
    slug: str = "",
    source_kind: str = "",
    aliases: str = "",
    context: str = "",
    category: str = "",
) -> None:
    """Have a model read an episode, or read it again."""
    if kind not in ("", *WIKI_FOLDERS, "people_extract", "person", "org"):
        raise BadInput(f"There is no kind {kind!r}; leave --kind out, or give person or org.")
    is_name = kind in ("person", "org")
    if is_name and not (name and slug and source_kind):
        raise Problem(f"--kind {kind} needs --name, --slug and --source-kind; or leave --kind out.", code=3)
    with Memory() as memory:
        if not memory.episodes.at(memory.store_path(episode)):
            with suppress(StoreAway):
                scanning.scan(memory)
        found = memory.resolve(episode)
        if not memory.public.allows(found.kind) or found.kind not in WIKI_FOLDERS:
            raise BadInput(f"No model reads an episode of kind {found.kind}; see references/wiki.md.")
        entry = {"raw_path": str(memory.file_of(found.path)), "kind": kind or found.kind, "status": "pending"}
        entry["enqueued_at"] = clock.iso(time.time(), memory.zone)
        if is_name:
            extractor.add_name(memory, found, _named(kind, name, slug, aliases, context, category))
            entry |= {"name": name, "slug": slug}
        elif extractor.is_waiting(memory, found):
            warn(f"skip: {found.path} is already waiting to be read.")
            return
        else:
            if not model.backend_for(memory, "wiki"):
                warn("No model is set up, so its lines will come from its front matter alone.")
            extractor.request(memory, found)
    print(json.dumps(entry, ensure_ascii=False))


def _named(kind: str, name: str, slug: str, aliases: str, context: str, category: str) -> Named:
    item = {"name": name, "aliases": split_list(aliases), "context": context, "category": category or "other"}
    try:
        return msgspec.convert({"slug": slug, kind: item}, Named)
    except msgspec.ValidationError:
        raise BadInput("--category takes company, hospital, government, academic or other.") from None


@app.command(hidden=True)
def kick() -> None:
    """Start the waiting work in the background."""
    with Memory() as memory:
        wake.wake(memory.places)
