"""Defines what a page generator returns, and loads the wording, templates and prompts."""

import posixpath
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lib import markdown
from lib.catalog.changes import Change
from lib.dates import clock
from lib.formats.store_settings import LANGUAGE_NAMES
from lib.memory import Memory

if TYPE_CHECKING:
    import jinja2

_HERE = Path(__file__).parent


class PageSpec(NamedTuple):
    """Describes a page to write. It depends only on what is published, never on the clock, host or mount point."""

    path: str
    title: str
    template: str
    """The name of a file in templates/."""
    values: Mapping[str, object] = {}
    meta: Mapping[str, object] = {}
    episodes: Collection[str] = ()
    """The ids of the episodes drawn on. When one changes or goes, the page's key is made again."""
    listed: str | None = None
    """Markdown for the index, after the page's link. With None the index leaves the page out."""
    order: float = 0
    """Within its folder's part of the index, a higher one comes first."""
    stamp: str = ""
    """Optional: a fingerprint of all that the body depends on. While it holds, the template is not filled."""
    adopts: Collection[str] = ()
    """The addresses (`notes.address`) of other pages whose notes belong here."""
    overruled: Collection[tuple[str, str]] = ()
    """Front-matter values that the user typed here and has since said otherwise elsewhere."""


class PageGenerator(NamedTuple):
    """Makes one sort of page. A key is any string that stands for a few of its pages. See `engine.GENERATORS`."""

    name: str
    keys: Callable[[Memory, list[Change]], Iterable[str]]
    """Returns the keys that changes may affect. It runs in a catalog transaction, perhaps with the store away."""
    pages: Callable[[Memory, str], Iterable[PageSpec]]
    """Returns all of a key's pages as they should be now. A page that it no longer returns is removed."""


def link(label: str, target: str, origin: str) -> str:
    """A link to one store path from the page at another."""
    here, there = origin.split("/")[:-1], target.split("/")
    shared = len(posixpath.commonprefix([here, there]))  # posixpath.relpath would be a fifth of a page's cost
    path = "../" * (len(here) - shared) + "/".join(there[shared:])
    return markdown.link(label, f"./{path}" if origin == "wiki/index.md" else path)  # as version 3's index had it


def dated_link(memory: Memory, episode_id: str, origin: str, at: float | None = None) -> str:
    """A link to an episode, labelled with the day of `at`, or else with the episode's first and last."""
    ((start, end, path),) = memory.episodes.fields("start", "end", "path", ids=[episode_id], current=True)
    days = (clock.day(moment, memory.zone) for moment in ((start, end) if at is None else (at,)))
    return link(" – ".join(dict.fromkeys(days)), path, origin)


@cache
def _languages() -> dict[str, dict[str, Any]]:
    return tomllib.loads((_HERE / "words.toml").read_text("utf-8"))


def words(memory: Memory) -> dict[str, Any]:
    return _languages()[memory.settings.language]


def prompt(memory: Memory, name: str) -> str:
    return (
        (_HERE.parent / f"prompts/{name}.md")
        .read_text("utf-8")
        .format(language=LANGUAGE_NAMES[memory.settings.language])
    )


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # an idle flush makes no page

    loader = jinja2.FileSystemLoader(_HERE / "templates")
    templates = jinja2.Environment(
        loader=loader, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined, auto_reload=False
    )
    templates.filters.update(text=markdown.inline, code=markdown.code)
    return templates


def fill(memory: Memory, page: PageSpec) -> str:
    """The page's body. Besides its values, a template has `say`, `title`, `link` and the filters `text` and `code`."""
    template = _templates().get_template(f"{page.template}.md.j2")
    return template.render(page.values, say=words(memory), title=page.title, link=partial(link, origin=page.path))
