"""The command line. A command's module is imported only when that command is called."""

import importlib
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from lib.catalog import recovery
from lib.errors import BadInput, Problem
from lib.places import places
from lib.streams import warn
from lib.text import clean

if TYPE_CHECKING:
    import typer

COMMANDS = {
    "setup": "bin.install.commands:setup",
    "uninstall": "bin.install.commands:uninstall",
    "config": "bin.config_commands:app",
    "demo": "bin.demo.commands:demo",
    "status": "bin.status:status",
    "doctor": "bin.doctor.commands:doctor",
    "flush": "bin.queue_commands:flush",
    "retry": "bin.queue_commands:retry",
    "restore": "bin.restore:restore",
    "import": "bin.import_command:import_",
    "project": "session.commands:project",
    "extract": "session.drilldown.commands:app",
    "minutes": "bin.record_commands:minutes",
    "diary": "bin.record_commands:diary",
    "web": "recording.commands:web",
    "append": "recording.entries.commands:append",
    "types": "recording.entries.commands:app",
    "wiki": "wiki.commands:app",
    "search": "recall.search.commands:search",
    "recent": "recall.search.commands:recent",
    "show": "recall.search.commands:show",
    "why": "recall.why.commands:why",
    "knowledge": "recall.knowledge_commands:knowledge",
    "glossary": "recall.knowledge_commands:glossary",
    "timeline": "recall.timeline.commands:timeline",
    "standup": "recall.timeline.commands:standup",
    "handoff": "recall.handoff.commands:handoff",
    "hint": "recall.hints.commands:hint",
    "suggest": "recall.suggest.commands:suggest",
    "pause": "forget.commands:pause",
    "resume": "forget.commands:resume",
    "forget": "forget.commands:forget",
    "mcp": "serve.mcp.commands:mcp",
    "serve": "serve.console.commands:serve",
    "connect": "serve.clients.commands:connect",
    "disconnect": "serve.clients.commands:disconnect",
    "sources": "serve.clients.commands:sources",
    "activity": "recording.activity.commands:app",
}
HIDDEN = {
    "hook": "bin.hook_command:hook",
    "sync": "bin.queue_commands:sync",
    "to-markdown": "session.drilldown.commands:to_markdown",
}
"""Reached through version 3's script paths."""
_USUAL = {"search": "recall.search.running:usual_search", "extract": "session.drilldown.running:usual_extract"}
"""These read a command's usual forms without Typer, since importing it would be much of their time."""
_READING = ("status", "search", "recent", "show")
"""These change nothing, so they can work on copies of the databases while the disk is full."""


def _load(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)


def _first_sentence(text: object) -> str | None:
    """Returns a docstring's first sentence for the list of commands, which would otherwise cut it short."""
    return " ".join(text.split()).partition(". ")[0].rstrip(".") + "." if isinstance(text, str) else None


def build(names: Iterable[str] = COMMANDS) -> "typer.Typer":
    import typer

    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(help="A lasting memory for you and your coding agents.")(lambda: None)
    for name in names:
        target = _load((COMMANDS | HIDDEN)[name])
        if isinstance(target, typer.Typer):
            for command in target.registered_commands:
                command.short_help = _first_sentence(command.callback.__doc__)
            about = target.info.help or (target.registered_callback and target.registered_callback.callback.__doc__)
            app.add_typer(target, name=name, short_help=_first_sentence(about))
        else:
            settings = {"ignore_unknown_options": name == "search"}  # a pasted error may begin with a dash
            app.command(name, short_help=_first_sentence(target.__doc__), context_settings=settings)(target)
    return app


def _command(arguments: list[str]) -> Callable[[], object]:
    if arguments and arguments[0] in _USUAL and (usual := _load(_USUAL[arguments[0]])(arguments[1:])):
        return cast(Callable[[], object], usual)
    app = build(arguments[:1] if arguments and arguments[0] in COMMANDS | HIDDEN else COMMANDS)
    return partial(app, arguments, prog_name="episodic")


def _run(arguments: list[str]) -> None:
    if any(clean(argument) != argument and not os.path.exists(argument) for argument in arguments):
        raise BadInput("An argument is not UTF-8; set the terminal to UTF-8, and type it again.")
    only_reads = bool(arguments) and arguments[0] in _READING
    recovery.retrying(_command(arguments), places(), only_reads=only_reads)


def run(arguments: list[str]) -> int:
    try:
        _run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Problem as problem:
        warn(str(problem))
        return problem.code
    except (OSError, sqlite3.Error) as error:
        warn(f"{error}; `episodic doctor` checks this machine's folders.")
        return 1
    except Exception as error:
        if os.environ.get("EPISODIC_DEBUG"):
            raise
        warn(f"Something unexpected went wrong ({error!r}); run it again with EPISODIC_DEBUG=1 to see where.")
        return 1
    return 0
