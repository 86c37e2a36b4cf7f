"""Which events may be kept, and without which secrets. Nothing is stored before it has come through `keepable`."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote, unquote_plus, urlsplit, urlunsplit

from lib.privacy.redaction import redact
from lib.text import clip, nfc, one_line
from recording.activity import apps
from recording.activity.events import Event, Span, outside
from recording.activity.lists import Lists

GLANCE_SECONDS = 2
"""A window that is in front for less was only passed on the way to another."""
_PRIVATE_WORDS = (
    r"incognito|inprivate|private (?:browsing|window)|シークレット|プライベート ?(?:ブラウ|ウィンドウ)"
    r"|无痕|無痕|隐私浏览|隱私瀏覽|隐身|私密浏览|시크릿|사생활 보호"
    r"|inkognito|incógnito|privater modus|navigation privée|navegación privada"
)
_PRIVATE_WINDOW = re.compile(
    rf"[(\[（](?:{_PRIVATE_WORDS})[^()\[\]（）]{{0,12}}[)\]）]|(?:[-—–]|firefox) (?:{_PRIVATE_WORDS})\w{{0,4}}$",
    re.IGNORECASE,
)
_PRIVATE_IN_BROWSER = re.compile(rf"{_PRIVATE_WORDS}|\(private\)", re.IGNORECASE)
_SIGNED_BY_A_BROWSER = re.compile(r" [-—–] (?:Google Chrome|Chromium|Mozilla Firefox|Microsoft\W+Edge|\w+ Browser)$")
_NOT_WORK = ("", "unknown", "loginwindow", "screensaverengine", "lockapp")

MAX_TITLE = 200
MAX_URL = 1000
_MAX_GIVEN = 8000
_SECRET_NAME = re.compile(
    r"token|secret|pass(w|code|phrase)|pwd|credential|signature|sess|saml|jwt|api.?key|assertion|verifier"
    r"|(^|[\W_])(o?auth(orization)?|code|state|key|sig|sid|otp|pin|pass|pw|nonce|ticket|hash|hmac|invite|csrf)($|[\W_])"
    r"|[a-z](?-i:Key|Code)$",
    re.IGNORECASE,
)
_NAMES_A_DOCUMENT = re.compile(r"(doc|page|file|project)?_?id|sourcedoc|list|v", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z\d_+/=-]{16,}")
_ONE_TIME_PATH = re.compile(
    r"(/[\w-]{0,20}(?:reset|verif|confirm|magic|invit|token|unsubscribe|activat)[\w-]{0,20}/)(.+)", re.IGNORECASE
)
_IN_A_TITLE = re.compile(r"(?<=[\w/])[?#][\w.%-]{1,80}=\S+|(?<![^\s/])[^\s/:@]{1,80}:[^\s/@]{1,200}@")
_TITLE_BADGES = re.compile(r"^(?:[●•*✳\u2800-\u28ff] ?|\(\d+\+?\) )+")
"""Of unsaved changes, a spinner or unread messages: with them one document would have many titles."""


def keepable(found: Iterable[Event], lists: Lists, closed: Iterable[Span]) -> list[Event]:
    """Returns the events that may be stored, cleaned of secrets.

    `closed` has the times in which nothing may be recorded.
    """
    found = list(found)
    windows = [one for one in found if one.kind == "window"]
    pages = _with_their_browsers([one for one in found if one.kind in ("tab", "visit")], windows)
    browsers = {apps.key(page.app) for page in pages} | {apps.key(one.app) for one in windows if _shows_pages(one)}
    browsers |= _apps_showing_tabs(pages, windows) | apps.installed_browsers()
    browsing = [window for window in windows if apps.key(window.app) in browsers]
    others = [window for window in windows if apps.key(window.app) not in browsers]

    shown_pages, hidden_pages = _split_by_lists(pages, lists)
    shown_browsing, hidden_browsing = _split_by_lists(browsing, lists)
    hidden_titles = tuple({title for page in hidden_pages if (title := page.title.strip())})
    kept = [
        *outside(map(_without_unchecked_title, shown_browsing), (page.span for page in hidden_pages)),
        *(w._replace(title="") if w.title.startswith(hidden_titles) else w for w in _split_by_lists(others, lists)[0]),
    ]
    kept = [window for window in kept if window.end - window.start >= GLANCE_SECONDS]
    kept += outside(_in_front([p for p in shown_pages if p.kind == "tab"], others), (w.span for w in hidden_browsing))
    kept += [page for page in shown_pages if page.kind == "visit"]
    away = [one.span for one in found if one.kind == "away"]
    return list(_cleaned(outside(kept, [*closed, *away])))


def _shows_pages(window: Event) -> bool:
    has_page = window.url.startswith("http") or window.private is not None
    return has_page or apps.is_browser(window.app) or bool(_SIGNED_BY_A_BROWSER.search(window.title))


def _apps_showing_tabs(pages: list[Event], windows: list[Event]) -> set[str]:
    """Returns the apps whose window took a tab's title as that tab was opened, which shows them to be browsers."""
    opened = {(page.title, round(page.start)) for page in pages if page.kind == "tab" and page.title}
    return {
        apps.key(window.app)
        for window in windows
        for title in (window.title, re.split(r" [-—–] (?!.* [-—–] )", window.title)[0])
        if any((title, round(window.start) + lag) in opened for lag in range(-GLANCE_SECONDS, GLANCE_SECONDS + 1))
    }


def _with_their_browsers(pages: list[Event], windows: list[Event]) -> list[Event]:
    """Gives each tab its real browser's name, which the lists need.

    The extension calls most Chromium browsers Chrome.
    """
    in_front = {app for app in {window.app for window in windows} if apps.is_browser(app)}
    silent = in_front - {page.app for page in pages if page.kind == "tab"} - {"Safari"}
    if len(silent) != 1:
        return pages
    (real,) = silent
    return [page._replace(app=real) if page.kind == "tab" and page.app not in in_front else page for page in pages]


def _is_private(one: Event) -> bool:
    if one.kind != "window":
        return one.private is not False
    pattern = _PRIVATE_IN_BROWSER if one.private is None and apps.is_browser(one.app) else _PRIVATE_WINDOW
    return bool(one.private or pattern.search(one.title))


def _split_by_lists(found: list[Event], lists: Lists) -> tuple[list[Event], list[Event]]:
    """Splits events into those that may be kept and those that are private or excluded."""
    admitted = {app for app in {one.app for one in found} if lists.admits_app(app) and apps.key(app) not in _NOT_WORK}
    refused = {url for url in {one.url for one in found} if url and not lists.admits_url(url)}
    shown: list[Event] = []
    hidden: list[Event] = []
    for one in found:
        is_listed_out = (
            one.app not in admitted or one.url in refused or lists.names_excluded_site(f"{one.title} {one.url}")
        )
        (hidden if is_listed_out or _is_private(one) else shown).append(one)
    return shown, hidden


def _without_unchecked_title(window: Event) -> Event:
    """Drops a browser window's title, unless the watcher says that it is not private and which site it shows."""
    return window if window.private is False and window.url else window._replace(title="", url="")


def _in_front(tabs: list[Event], other_apps: list[Event]) -> Iterator[Event]:
    """Yields the parts of tabs' time when no other app was in front, and the moment at which each was opened."""
    yield from outside(tabs, (window.span for window in other_apps))
    yield from (tab for tab in tabs if tab.end == tab.start)


def _cleaned(kept: Iterable[Event]) -> Iterator[Event]:
    known: dict[tuple[str, str], tuple[str, str]] = {}
    for one in kept:
        if (one.title, one.url) not in known:
            known[one.title, one.url] = clean_title(one.title, one.url), clean_url(one.url)
        title, url = known[one.title, one.url]
        if url or one.kind == "window":
            yield Event(round(one.start), round(one.end), clip(one_line(one.app), 60), title, url)


def _looks_random(text: str) -> bool:
    """Whether text has a long run in which digits, capitals and small letters alternate more often than in words."""
    for run in _LONG_RUN.findall(text):
        pieces = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", run)
        joints = len(pieces) - len(re.findall(r"[A-Za-z\d]+", run))
        if joints * 5 >= len(run) or max(map(len, re.split("[_+/=-]", run))) >= 24:
            return True
    return False


def _is_secret(pair: str) -> bool:
    name, _, value = unquote(unquote(pair)).partition("=")
    if not value:
        return _looks_random(name)
    if _SECRET_NAME.search(name) or redact(whole := f"{name}={value}") != whole or re.search(r"://|[?&]\w+=", value):
        return True
    return not _NAMES_A_DOCUMENT.fullmatch(name) and _looks_random(unquote_plus(pair).partition("=")[2])


def _parameters(text: str) -> str:
    return "&".join(pair for pair in re.split("[&;]", text) if pair and not _is_secret(pair))


def _path(path: str) -> str:
    """Returns a URL's path without secrets.

    A long id stays, since it leads to a document, unless the path calls it a key.
    """
    path = re.sub(r";\w+=[^/]*", "", path)
    path = _ONE_TIME_PATH.sub(lambda found: found[1] if _looks_random(found[2]) else found[0], path)
    return redact(path)


def clean_url(given: str) -> str:
    """Returns a URL without its secrets, or "" if it is neither a web page nor a file."""
    try:
        parts = urlsplit(one_line(given[:_MAX_GIVEN]))
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https", "file"):
        return ""
    route, mark, rest = parts.fragment.partition("?")
    fragment = _parameters(route) + (mark + rest if (rest := _parameters(rest)) else "")
    place = (parts.scheme, parts.netloc.rpartition("@")[2], _path(parts.path))
    whole, bare = (redact(urlunsplit((*place, *more))) for more in ((_parameters(parts.query), fragment), ("", "")))
    whole, bare = (quote(text, safe="%/:?#@!$&'()*+,;=[]~") for text in (whole, bare))
    return whole if len(whole) <= MAX_URL else bare[:MAX_URL]


def clean_title(given: str, given_url: str = "") -> str:
    """Returns a title without secrets. A title that only repeats the URL is dropped, since that may hold some."""
    text = one_line(nfc(given[:_MAX_GIVEN]))
    if "/" in text and unquote(text) in unquote(given_url):
        return ""
    return clip(_TITLE_BADGES.sub("", redact(_IN_A_TITLE.sub("", redact(text)))).strip(), MAX_TITLE)
