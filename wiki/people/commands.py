"""`episodic wiki reconcile`, `merge`, `split` and `verify-orgs`."""

from collections import Counter
from enum import StrEnum
from typing import Annotated

import typer
from msgspec.structs import replace

from lib.config import JobChoice
from lib.errors import BadInput, Problem
from lib.output import ApplyOption, Format, FormatOption, print_json
from lib.text import split_list
from wiki import upkeep
from wiki.people import reconcile, verifying
from wiki.upkeep import StoreOption, UnusedOption

app = typer.Typer(rich_markup_mode=None)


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
DRY_RUN = "Nothing was changed; add --apply to do it."


@app.command("reconcile")
def reconcile_(
    kind: KindOption = Kind.both,
    apply: ApplyOption = False,
    canonical_strategy: Annotated[Survivor, typer.Option(help="Which page of a group stays.")] = Survivor.shortest,
    org_prefixes: Annotated[
        str, typer.Option(metavar="LIST", help="More organisations whose name may precede a person's.")
    ] = "",
    memories_dir: StoreOption = None,
    now: UnusedOption = "",
    format: FormatOption = Format.markdown,
) -> None:
    """Merge sure duplicates among people and organisations, and suggest the doubtful ones."""
    with upkeep.working(memories_dir, write=apply) as memory:
        everyone, counts = upkeep.everyone(memory)
        by_count = canonical_strategy is Survivor.most
        ranks = {e.group: (-counts.get(e.group, 0) if by_count else len(e.slug), e.slug) for e in everyone}
        prefixes, matches = split_list(org_prefixes), []
        for folder in kind.folders:
            matches += reconcile.find(memory, everyone, folder, prefixes, lambda entity: ranks[entity.group])
        for keep, others, _, sure in matches:
            if sure and apply:
                reconcile.rule(memory, keep.folder, keep.keys[0], [other.keys[0] for other in others], same=True)
    if format is Format.json:
        print_json(list(map(_as_json, matches)))
    else:
        _print_matches(matches, apply)


def _as_json(match: reconcile.Match) -> dict[str, object]:
    keep, others, reason, sure = match
    return {"kind": keep.folder, "keep": keep.slug, "merge": [o.slug for o in others], "reason": reason, "sure": sure}


def _print_matches(matches: list[reconcile.Match], apply: bool) -> None:
    for keep, others, reason, sure in matches:
        verb = ("Merged" if apply else "Would merge") if sure else "Not sure whether to merge"
        print(f"{verb} {', '.join(other.slug for other in others)} into {keep.folder}/{keep.slug}: {reason}.")
    merges = sum(match.sure for match in matches)
    print(f"{merges} sure, {len(matches) - merges} doubtful." if matches else "No pages look like duplicates.")
    if merges and not apply:
        print(DRY_RUN)
    if merges < len(matches):
        print("To settle a doubt, name both pages to `episodic wiki merge` or `episodic wiki split`.")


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
    what = f"{', '.join(others)} into {keep}."
    print(f"Merged {what}" if apply else f"Would merge {what} {DRY_RUN}")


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
        for entity, name, others in reconcile.partings(found):
            if apply:
                reconcile.rule(memory, entity.folder, name, others, same=False)
            print(f"{entity.slugs[entity.keys.index(name)]} {'has' if apply else 'would have'} a page of its own.")
    if not apply:
        print(DRY_RUN)


@app.command("verify-orgs")
def verify_orgs(
    only: Annotated[str, typer.Option(metavar="SLUG", help="The slug of one organisation.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Check those again that were checked before.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Search, but keep nothing.")] = False,
    model_name: Annotated[str, typer.Option("--model", metavar="NAME", help="The model to search with.")] = "",
    timeout: Annotated[int, typer.Option(min=0, metavar="N", help="Seconds for each search.")] = 180,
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
            is_wanted = force or not verifying.is_checked(memory, org)
            outcome = verifying.check_now(memory, org, keep=not dry_run) if is_wanted else "skip"
            tally[outcome] += 1
            print(f"[{outcome}] {org.slug}", flush=True)
    print("done:", *(f"{outcome}={count}" for outcome, count in tally.items()))
