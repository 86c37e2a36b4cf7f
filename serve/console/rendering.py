"""Renders the templates, and defines their filters. Every value placed in a template is escaped."""

import re
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from lib.dates import clock
from lib.formats import kinds
from lib.privacy.stored import without_secrets
from lib.text import clean

_KINDS = (*kinds.NAMES, "wiki", "knowledge")
prefix = ContextVar("prefix", default="")
"""What every address begins with for the browser that is being answered; see `Access.prefix`."""


def url(path: str, /, **query: object) -> str:
    """Returns an address on this server, whatever `path` holds. Empty values are left out of the query."""
    given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    return f"{prefix.get()}/{quote(clean(path).lstrip('/'))}{'?' * bool(given)}{given}"


def lang(text: str) -> Markup:
    """Returns the `lang` attribute by which a browser chooses glyphs and breaks lines.

    Text with Han characters and no kana counts as Japanese if Shift JIS has all of them.
    """
    sample = text[:2000]
    han = "".join(re.findall("[\u4e00-\u9fff]", sample))
    if re.search("[\u3041-\u30fa]", sample):
        return Markup(' lang="ja"')
    if re.search("[\uac00-\ud7a3]", sample):
        return Markup(' lang="ko"')
    return Markup(' lang="zh"' if b"?" in han.encode("cp932", "replace") else ' lang="ja"' if han else "")


def with_code(html: Markup) -> Markup:
    """Shows the `code` in escaped text as code, without any asterisks around it."""
    return Markup(re.sub(r"(\*\*)?`([^`\n]+)`(?(1)\*\*)", r"<code>\2</code>", str(html)))


def words(text: str) -> Markup:
    """Returns stored text as HTML: redacted, tagged with its language, and with `code` as code."""
    return Markup(f"<span{lang(text)}>{with_code(escape(without_secrets(text)))}</span>")


def marked(text: str, marks: Iterable[tuple[int, int]]) -> Markup:
    html, at = Markup(), 0
    for start, end in marks:
        html += escape(text[at:start]) + Markup("<mark>{}</mark>").format(text[start:end])
        at = end
    return html + text[at:]


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def hue(type_name: str) -> str:
    """Returns the CSS class that colours a kind. All types of entries share one."""
    return f"is-{type_name if type_name in _KINDS else 'entry'}"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
    )
    templates.globals.update(url=url, paused=None, error=None)
    templates.filters.update(lang=lang, words=words, counted=counted, hue=hue, local=clock.local)
    for name in templates.list_templates():  # an update may delete this tree while we run
        templates.get_template(name)
    return templates


def page(template: str, status: int, /, **values: object) -> HTMLResponse:
    return HTMLResponse(clean(_templates().get_template(f"{template}.html").render(**values)), status)
