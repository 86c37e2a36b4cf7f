"""`episodic setup` and `episodic uninstall`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from bin.install import agents, clients, removal, settings, steps, store
from lib import config, health
from lib.errors import BadInput, Problem, StoreAway
from lib.memory import Memory
from lib.output import warn
from lib.toml_edit import write_local
from lib.work import wake


def setup(
    folder: Annotated[
        str | None, typer.Option("--store", metavar="DIR", help="Keep memories here; a local store's are copied over.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take the defaults without asking.")] = False,
    semantic: Annotated[bool, typer.Option("--semantic", help="Add search by meaning, with a local model.")] = False,
    schedule: Annotated[bool, typer.Option("--schedule", help="Add a user timer that runs the worker.")] = False,
    language: Annotated[str | None, typer.Option(metavar="en|ja|zh", help="The wiki's and reports' headings.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="For dates, such as Asia/Tokyo.")] = None,
) -> None:
    """Choose the store, install the plugin in Claude Code and Codex, and import past sessions. Safe to repeat."""
    typed = {"language": language, "timezone": timezone}
    shared = {key: settings.parse_value([key], text) for key, text in typed.items() if text is not None}
    with Memory(agent=False, ignore_timers=True) as memory:
        found = clients.present(memory.config)
        if folder is None and not yes:
            folder = _ask_for_folder(str(memory.root))
        root = None if folder is None else _store_folder(folder)
        chosen = [client for client in found if yes or _agrees(f"Install the plugin in {client.title}?")]
        others = agents.unconnected(memory)
        if others:
            print(f"Sessions of other agents were found: {', '.join(client.title for client in others.values())}.")
        connected = [name for name, client in others.items() if not yes and _agrees(agents.question(client), "no")]
        imports = yes or _agrees("Import past sessions as digests? It calls no model.")
        if root and (outcome := store.switch(memory, root)):
            print(outcome)
    with Memory(agent=False, ignore_timers=True) as memory:
        _settle_store(memory, shared)
        plan = [steps.launchers(memory), steps.record_programs(memory), steps.version3_leftovers(memory)]
        plan += [steps.plugin(memory, client) for client in chosen]
        plan += [agents.settle(memory, others, connected)]
        plan += [
            step(memory)
            for step, wanted in ((steps.past, imports), (steps.vectors, semantic), (steps.timer, schedule))
            if wanted
        ]
        failures = sum(not _run_step(lines) for lines in plan)
        wake.wake(memory.places)
    if not found:
        print("Neither Claude Code nor Codex was found; run this again once one is installed.")
    if failures:
        raise Problem("Setup is not complete; mend what is named above, then run it again.")
    print("Done. `episodic status` shows what is recorded, and `episodic doctor` tries the whole path.")


def uninstall(
    apply: Annotated[bool, typer.Option("--apply", "--yes", help="Do it. Without this, only list what goes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", hidden=True)] = False,  # version 3's flag
) -> None:
    """Remove the plugin, the command, timers, MCP entries and environments. The memories stay."""
    apply = apply and not dry_run
    with Memory(agent=False) as memory:
        if sum(not _run_step(_remove(one, apply)) for one in list(removal.entries(memory))):
            raise Problem("episodic's own files are left for now; mend what is named above, then run this again.")
        if apply:
            removal.forget_installation(memory)
        for one in list(removal.files(memory)):
            print(*_remove(one, apply))
        print(
            f"Your memories stay in {memory.root}, staged ones in {memory.staging}, settings in {memory.places.config}."
        )
    if not apply:
        print("Nothing was changed; add --apply to do it.")


def _remove(one: removal.Removal, apply: bool) -> Iterator[str]:
    account = one.do() if apply else [f"Would remove {one.what}"]
    yield from [f"Removed {one.what}"] if account is None else account


def _run_step(lines: Iterable[str]) -> bool:
    """Runs one step. Its failure does not hold back the others."""
    try:
        for line in lines:
            print(line, flush=True)
    except (Problem, OSError) as error:
        warn(health.sentence(error))
        return False
    return True


def _ask(question: str, default: str) -> str:
    try:
        return input(f"{question} [{default}] ").strip() or default
    except EOFError:
        print()
        raise BadInput("Setup asks questions, and nobody is there to answer; add --yes to take the defaults.") from None


def _agrees(question: str, default: str = "yes") -> bool:
    while (answer := _ask(question, default).lower()) not in ("y", "yes", "n", "no"):
        print("Answer yes or no.")
    return answer.startswith("y")


def _ask_for_folder(current: str) -> str | None:
    """Returns the folder that the user names, or None to keep the current one. A yes or a no is not a folder's name."""
    while (answer := _ask("Where should memories be kept?", current)).lower() in ("n", "no"):
        print("Type the path of a folder, or press Enter for the one shown.")
    return None if answer.lower() in ("y", "yes") or answer == current else answer


def _store_folder(text: str) -> Path:
    if not text.strip() or "://" in text or text.startswith(("//", "\\\\")):
        raise BadInput("The store must be a folder on this machine; mount a share first, and name its mount point.")
    root = Path(os.path.abspath(os.path.expanduser(text)))
    if config.expand(str(root)) != root:
        raise BadInput(f"config.toml would read part of {root} as a variable; choose a name without $.")
    if (named := os.environ.get("MEMORIES_DIR")) and config.expand(named) != root:
        raise BadInput(f"MEMORIES_DIR names {named} and beats any setting; unset it, or name the same folder.")
    return root


def _settle_store(memory: Memory, shared: dict[str, Any]) -> None:
    if os.environ.get("MEMORIES_DIR") and "memories_dir" not in config.read_file(memory.places.config):
        write_local(memory.places, ["memories_dir"], str(memory.root))  # a desktop app lacks the variable
    try:
        store.prepare(memory)
    except StoreAway as away:
        if shared:
            raise
        warn(f"{away} Episodes wait in {memory.staging} meanwhile. For a new store, name it with --store.")
        return
    for key, value in shared.items():
        settings.write_shared(memory, [key], value)
    print(f"Store: {memory.root} (language {memory.settings.language}, time zone {memory.settings.timezone})")
