"""What `setup` does once the store is settled. Each step is safe to repeat, and says what came of it."""

import os
from collections.abc import Iterator

from bin.install import clients, schedule, scripts, semantic
from lib import launcher, model
from lib.memory import Memory
from lib.places import codex_home
from lib.toml_edit import write_local

_VERSION3_FILES = ("bin/mount_memory_share.py", "session/hook.py")


def launchers(memory: Memory) -> Iterator[str]:
    launcher.ensure(memory.places)
    typed = scripts.link(memory.places)
    is_on_path = str(typed.parent) in os.environ.get("PATH", "").split(os.pathsep)
    yield f"Command: {typed}" + (
        f" (add {typed.parent} to PATH)" if scripts.link_path() == typed and not is_on_path else ""
    )
    if os.environ.get("EPISODIC_HOME"):
        yield "  EPISODIC_HOME is set; export it wherever the clients start too, or their hooks will not know of it."
    memory.values.set(scripts.RUNTIMES.of(str(scripts.runtime_root(memory.places))), True)
    for backup in scripts.provide(memory.places):
        yield f"The script that was there is kept as {backup}."


def record_programs(memory: Memory) -> Iterator[str]:
    """Saves the clients' paths in config.toml, since a desktop app's hooks do not get the shell's PATH."""
    for client in clients.present(memory.config):
        write_local(memory.places, [f"{client.name}_binary"], str(client.program))
    limit = memory.config.daily_call_limit
    has_limit = limit and model.backend_for(memory, "session")
    yield f"Summaries: {model.account(memory)}" + (f"; at most {limit} calls a day." if has_limit else ".")


def plugin(memory: Memory, client: clients.PluginClient) -> Iterator[str]:
    yield f"{client.title}: {clients.install(client, launcher.tree(memory.places))}"
    if client.name == "codex":
        yield "  Codex asks you to trust the hooks, and again after each update; until then, recording is delayed."
    else:
        yield "  Claude Code deletes transcripts after 30 days (`cleanupPeriodDays`). Episodes and snapshots stay."


def version3_leftovers(memory: Memory) -> Iterator[str]:
    runtime = scripts.runtime_root(memory.places)
    if any((runtime / name).exists() for name in _VERSION3_FILES):
        yield (
            f"Version 3 left its runtime in {runtime}. It writes the same file names, so switch it off: "
            "uninstall it in each client (`claude plugin uninstall episodic@ITS-MARKETPLACE`), and remove any hook "
            f"that names that folder from {codex_home() / 'hooks.json'}. Your store carries on as it is."
        )


def past(memory: Memory) -> Iterator[str]:
    from session.capture.importing import import_transcripts
    from session.merging.projects import doubtful

    imported = import_transcripts(memory)
    count = imported.counts["recorded"]
    yield f"Past sessions: {count} new, kept as digests at no cost."
    if count and model.backend_for(memory, "session"):
        yield "  `episodic import --summarize N` has the model read the newest N, and shows the size first."
    if merges := doubtful(memory):
        yield f"  {len(merges)} project(s) may be part of another; `episodic project --merge` lists them."
    if imported.unreadable:
        yield f"  {len(imported.unreadable)} could not be read; `episodic status` names them."


def vectors(memory: Memory) -> Iterator[str]:
    yield "Semantic search: installing its packages and its model, which takes a few minutes the first time."
    semantic.install(memory.places)
    from recall.search.semantic.fetching import prepare

    prepare(memory)
    write_local(memory.places, ["semantic"], True)
    yield "Semantic search: on. Episodes are embedded in the background."


def timer(memory: Memory) -> Iterator[str]:
    schedule.start(launcher.stable_path(memory.places))
    yield f"Timer: the worker runs every {schedule.MINUTES} minutes ({schedule.installed()[0]})."
