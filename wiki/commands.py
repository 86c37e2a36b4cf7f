"""`episodic wiki`."""

import json
import time
from collections import Counter
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

import msgspec
import typer
from msgspec.structs import replace

from lib import clock, model, scanning, wake
from lib.config import JobChoice
from lib.errors import BadInput, Problem, StoreAway
from lib.memory import Memory
from lib.output import ApplyOption, Format, FormatOption, print_json, warn
from lib.text import split_list
from wiki import cards, reading, tables, upkeep
from wiki.answers import Named
from wiki.people import reconcile, verifying

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Look after the wiki.")


class Kind(StrEnum):
    people = "people"
    orgs = "orgs"
    both = "both"

    @property
    def folders(self) -> list[str]:
        return ["people", "orgs"] if self is Kind.both else [self.value]


class Survivor(StrEnum):
    shortest = "shortest-name"
    most = "most-mentions"


KindOption = Annotated[Kind, typer.Option(help="Which pages.")]
StoreOption = Annotated[str | None, typer.Option(help="Another store than the configured one.")]
Unused = Annotated[str, typer.Option(hidden=True)]
"""A predecessor's flag that is accepted and has no work left to do."""
DRY_RUN = "Nothing was changed; add --apply to do it."


@app.command()
def rebuild(memories_dir: StoreOption = None) -> None:
    """Make every page again, with no model call. What you wrote on pages is kept."""
    with upkeep.working(memories_dir, write=False) as memory:
        memory.share()
        tables.discard(memory)
        upkeep.catch_up(memory)
        (count,) = memory.db.execute("SELECT count(*) FROM wiki_pages").fetchone()
        print(f"{count} page{' is' if count == 1 else 's are'} up to date in {memory.root / 'wiki'}.")


@app.command("reconcile")
def reconcile_(
    kind: KindOption = Kind.both,
    apply: ApplyOption = False,
    canonical_strategy: Annotated[Survivor, typer.Option(help="Which page of a group stays.")] = Survivor.shortest,
    org_prefixes: Annotated[str, typer.Option(help="More organisations whose name may precede a person's.")] = "",
    memories_dir: StoreOption = None,
    now: Unused = "",
    format: FormatOption = Format.markdown,
) -> None:
    """Merge sure duplicates among people and organisations, and suggest the doubtful ones."""
    with upkeep.working(memories_dir, write=apply) as memory:
        everyone, counts = upkeep.everyone(memory)
        by_count = canonical_strategy is Survivor.most
        ranks = {e.shelf: (-counts.get(e.shelf, 0) if by_count else len(e.slug), e.slug) for e in everyone}
        prefixes, matches = split_list(org_prefixes), []
        for folder in kind.folders:
            matches += reconcile.find(memory, everyone, folder, prefixes, lambda entity: ranks[entity.shelf])
        for keep, others, _, sure in matches:
            if sure and apply:
                reconcile.rule(memory, keep.folder, keep.keys[0], [other.keys[0] for other in others], same=True)
    if format is Format.json:
        rows = [(m.keep.folder, m.keep.slug, [other.slug for other in m.others], m.reason, m.sure) for m in matches]
        return print_json([dict(zip(("kind", "keep", "merge", "reason", "sure"), row, strict=True)) for row in rows])
    for keep, others, reason, sure in matches:
        verb = ("Merged" if apply else "Would merge") if sure else "Not sure whether to merge"
        print(f"{verb} {', '.join(other.slug for other in others)} into {keep.folder}/{keep.slug}: {reason}.")
    merges = sum(match.sure for match in matches)
    print(f"{merges} sure, {len(matches) - merges} doubtful. {DRY_RUN if merges and not apply else ''}".strip())
    return None


@app.command()
def merge(
    keep: Annotated[str, typer.Argument(help="The name or slug of the page that stays.")],
    others: Annotated[list[str], typer.Argument(help="The pages that join it.")],
    kind: KindOption = Kind.both,
    apply: ApplyOption = False,
) -> None:
    """Say that several pages are about one person or organisation."""
    with upkeep.working(None, write=apply) as memory:
        everyone, _ = upkeep.everyone(memory)
        kept, name = reconcile.look_up(everyone, keep, kind.folders)
        joining = [reconcile.look_up(everyone, other, [kept.folder])[1] for other in others]
        if name in joining:
            raise BadInput(f"{keep!r} cannot be merged with itself; name another page.")
        if apply:
            reconcile.rule(memory, kept.folder, name, joining, same=True)
    print(
        f"Merged {', '.join(others)} into {keep}."
        if apply
        else f"Would merge {', '.join(others)} into {keep}. {DRY_RUN}"
    )


@app.command()
def split(
    names: Annotated[list[str], typer.Argument(help="A merged name, or a page, to part all of its names.")],
    kind: KindOption = Kind.both,
    apply: ApplyOption = False,
) -> None:
    """Give merged names their own pages again, and keep them apart from now on."""
    with upkeep.working(None, write=apply) as memory:
        everyone, _ = upkeep.everyone(memory)
        found = [reconcile.look_up(everyone, name, kind.folders) for name in names]
        if len(found) == 1 and len(found[0][0].keys) == 1:
            raise BadInput(f"Nothing is merged into {names[0]!r}; to keep two pages apart, name both.")
        given = [name for _, name in found]
        for entity, name in found:
            leaving = [name] if name != entity.keys[0] or len(found) > 1 else entity.keys[1:]
            for one in leaving:
                is_kept = one == entity.keys[0]
                if apply:
                    others = sorted({*given, *([] if is_kept else entity.keys)} - {one})
                    reconcile.rule(memory, entity.folder, one, others, same=False)
                own = entity.slugs[entity.keys.index(one)]
                print(f"{own} {'has' if apply else 'would have'} a page of its own.")
    if not apply:
        print(DRY_RUN)


@app.command("verify-orgs")
def verify_orgs(
    only: Annotated[str, typer.Option(help="The slug of one organisation.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Check those again that were checked before.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Search, but keep nothing.")] = False,
    model_name: Annotated[str, typer.Option("--model", help="The model to search with.")] = "",
    timeout: Annotated[int, typer.Option(min=0, help="Seconds for each search.")] = 180,
    memories_dir: StoreOption = None,
) -> None:
    """Look organisations up with Codex's web search, giving it only their name and category."""
    tally = Counter(dict.fromkeys(("verified", "not_found", "skip", "error"), 0))
    with upkeep.working(memories_dir, write=not dry_run) as memory:
        if not memory.config.verify_orgs:
            raise Problem("The web check is turned off; set `verify_orgs = true` to use it.")
        if not verifying.is_possible(memory):
            raise Problem("The web check needs the Codex back end; install Codex, or set `backend` to codex.")
        choice = memory.config.jobs.get("wiki", JobChoice())
        chosen = memory.config.jobs | {"wiki": replace(choice, model=model_name or choice.model)}
        memory.config = replace(memory.config, jobs=chosen, wiki_codex_timeout_seconds=timeout)
        orgs = [entity for entity in upkeep.everyone(memory)[0] if entity.folder == "orgs"]
        for org in [reconcile.look_up(orgs, only, ["orgs"])[0]] if only else orgs:
            outcome = "skip" if verifying.is_checked(memory, org) and not force else ""
            outcome = outcome or verifying.check_now(memory, org, keep=not dry_run)
            tally[outcome] += 1
            print(f"[{outcome}] {org.slug}", flush=True)
    print("done:", *(f"{outcome}={count}" for outcome, count in tally.items()))


@app.command(hidden=True)
def enqueue(
    episode: str,
    kind: Annotated[str, typer.Option(help="person or org puts the episode on that page, with no model call.")] = "",
    memories_dir: Unused = "",
    name: str = "",
    slug: str = "",
    source_kind: str = "",
    aliases: str = "",
    context: str = "",
    category: str = "",
) -> None:
    """Have a model read an episode, or read it again."""
    if kind not in ("", *cards.KINDS, "people_extract", "person", "org"):
        raise BadInput(f"There is no kind {kind!r}; leave --kind out, or give person or org.")
    is_name = kind in ("person", "org")
    if is_name and not (name and slug and source_kind):
        raise Problem(f"--kind {kind} needs --name, --slug and --source-kind; or leave --kind out.", code=3)
    with Memory() as memory:
        if not memory.episodes.at(memory.store_path(episode)):
            with suppress(StoreAway):
                scanning.scan(memory)
        found = memory.resolve(episode)
        if found.kind in memory.settings.private_kinds or found.kind not in cards.KINDS:
            raise BadInput(f"No model reads an episode of kind {found.kind}; see references/wiki.md.")
        entry = {"raw_path": str(memory.file_of(found.path)), "kind": kind or found.kind, "status": "pending"}
        entry["enqueued_at"] = clock.iso(time.time(), memory.zone)
        if is_name:
            reading.add_name(memory, found, _named(kind, name, slug, aliases, context, category))
            return print(json.dumps(entry | {"name": name, "slug": slug}, ensure_ascii=False))
        if reading.is_waiting(memory, found):
            return warn(f"skip: {found.path} is already waiting to be read.")
        if not model.backend_for(memory, "wiki"):
            warn("No model is set up, so its lines will come from its front matter alone.")
        reading.request(memory, found)
    return print(json.dumps(entry, ensure_ascii=False))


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
