"""What a family of pages hands to the engine, and the means to write one."""

import posixpath
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jinja2

from lib import markdown
from lib.catalog.changes import Change
from lib.memory import Memory

HERE = Path(__file__).parent


class Page(NamedTuple):
    """A pure function of what is published: no clock, host or mount point may show in it."""

    path: str
    title: str
    body: str | Callable[[], str]
    meta: Mapping[str, object] = {}
    episodes: Collection[str] = ()
    """The ids of the episodes drawn on. When one changes or goes, the page's key is made again."""
    listed: str | None = None
    """Markdown for the index, after the page's link. With None the index leaves the page out."""
    order: float = 0
    """Within its folder's part of the index, a higher one comes first."""
    stamp: str = ""
    """Optional: a fingerprint of all that the body depends on. While it holds, a callable body is not called."""
    adopts: Collection[str] = ()
    """The addresses (`notes.address`) of other pages whose notes belong here."""
    overruled: Collection[tuple[str, str]] = ()
    """Front-matter values that the user typed here and has since said otherwise elsewhere."""


class Family(Protocol):
    """A module, named in `wiki.jobs.FAMILIES`. A key is any string that stands for a few of its pages."""

    def keys(self, memory: Memory, changes: list[Change]) -> Iterable[str]:
        """The keys that these changes may affect. Runs inside a catalog transaction, perhaps with the store away."""

    def pages(self, memory: Memory, key: str) -> Iterable[Page]:
        """All of a key's pages as they should be now. One that it gave before, and no longer gives, is removed."""


@lru_cache(maxsize=1024)
def link(label: str, target: str, origin: str) -> str:
    """A link to one store path from the page at another."""
    path = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{origin}"))
    return markdown.link(label, f"./{path}" if origin == "wiki/index.md" else path)  # as the predecessor's index had it


@cache
def words(language: str, folder: Path = HERE) -> dict[str, Any]:
    """A language's table in the folder's words.toml."""
    table: dict[str, Any] = tomllib.loads((folder / "words.toml").read_text("utf-8"))[language]
    return table


def prompt(name: str, language: str) -> str:
    return (HERE / f"prompts/{name}.md").read_text("utf-8").format(language=words(language)["language"])


@cache
def _templates(folder: Path) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(folder)
    templates = jinja2.Environment(
        loader=loader, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined, auto_reload=False
    )
    templates.filters.update(text=markdown.inline, code=markdown.code)
    return templates


def fill(template: Path, path: str, **values: object) -> str:
    """The body of the page at `path`. A template has `link(label, store_path)` and the filters `text` and `code`."""
    found = _templates(template.parent).get_template(template.name)
    return found.render(link=lambda label, target: link(label, target, path), **values)
