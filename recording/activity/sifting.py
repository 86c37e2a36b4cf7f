"""From what the sources report to what may be kept. Nothing is stored before it has come through here."""

import re
from collections.abc import Iterable, Iterator

from lib.text import clip, one_line
from recording.activity import apps, cleaning
from recording.activity.lists import Lists
from recording.activity.sightings import Sighting, Span, outside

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


def sift(found: Iterable[Sighting], lists: Lists, closed: Iterable[Span]) -> list[Sighting]:
    """`closed` holds the times in which nothing may be recorded."""
    found = list(found)
    windows = [one for one in found if one.kind == "window"]
    pages = _with_their_browsers([one for one in found if one.kind in ("tab", "visit")], windows)
    browsers = {apps.key(page.app) for page in pages} | {apps.key(one.app) for one in windows if _shows_pages(one)}
    browsers |= _showing(pages, windows)
    browsing = [window for window in windows if apps.key(window.app) in browsers]
    others = [window for window in windows if apps.key(window.app) not in browsers]

    shown_pages, hidden_pages = _parted(pages, lists)
    shown_browsing, hidden_browsing = _parted(browsing, lists)
    hidden_titles = tuple({title for page in hidden_pages if (title := page.title.strip())})
    kept = [
        *outside(map(_told_apart, shown_browsing), (page.span for page in hidden_pages)),
        *(w._replace(title="") if w.title.startswith(hidden_titles) else w for w in _parted(others, lists)[0]),
    ]
    kept = [window for window in kept if window.end - window.start >= GLANCE_SECONDS]
    kept += outside(_in_front([p for p in shown_pages if p.kind == "tab"], others), (w.span for w in hidden_browsing))
    kept += [page for page in shown_pages if page.kind == "visit"]
    away = [one.span for one in found if one.kind == "away"]
    return list(_cleaned(outside(kept, [*closed, *away])))


def _shows_pages(window: Sighting) -> bool:
    has_page = window.url.startswith("http") or window.private is not None
    return has_page or apps.is_browser(window.app) or bool(_SIGNED_BY_A_BROWSER.search(window.title))


def _showing(pages: list[Sighting], windows: list[Sighting]) -> set[str]:
    """The apps whose window took a tab's title as that tab was opened. Nothing else may give a browser away."""
    opened = {(page.title, round(page.start)) for page in pages if page.kind == "tab" and page.title}
    return {
        apps.key(window.app)
        for window in windows
        for title in (window.title, re.split(r" [-—–] (?!.* [-—–] )", window.title)[0])
        if any((title, round(window.start) + lag) in opened for lag in range(-GLANCE_SECONDS, GLANCE_SECONDS + 1))
    }


def _with_their_browsers(pages: list[Sighting], windows: list[Sighting]) -> list[Sighting]:
    """The extension calls most of Chrome's relatives Chrome, and the lists must know them by their own names."""
    in_front = {app for app in {window.app for window in windows} if apps.is_browser(app)}
    silent = in_front - {page.app for page in pages if page.kind == "tab"} - {"Safari"}
    if len(silent) != 1:
        return pages
    (real,) = silent
    return [page._replace(app=real) if page.kind == "tab" and page.app not in in_front else page for page in pages]


def _is_private(one: Sighting) -> bool:
    if one.kind != "window":
        return one.private is not False
    marks = _PRIVATE_IN_BROWSER if one.private is None and apps.is_browser(one.app) else _PRIVATE_WINDOW
    return bool(one.private or marks.search(one.title))


def _parted(found: list[Sighting], lists: Lists) -> tuple[list[Sighting], list[Sighting]]:
    """What may be kept, and what may not."""
    admitted = {app for app in {one.app for one in found} if lists.admits_app(app) and apps.key(app) not in _NOT_WORK}
    refused = {url for url in {one.url for one in found} if url and not lists.admits_url(url)}
    shown: list[Sighting] = []
    hidden: list[Sighting] = []
    for one in found:
        is_listed_out = (
            one.app not in admitted or one.url in refused or lists.names_excluded_site(f"{one.title} {one.url}")
        )
        (hidden if is_listed_out or _is_private(one) else shown).append(one)
    return shown, hidden


def _told_apart(window: Sighting) -> Sighting:
    """A browser's title counts only where the watcher says that the window is not private, and which site it shows."""
    return window if window.private is False and window.url else window._replace(title="", url="")


def _in_front(tabs: list[Sighting], other_apps: list[Sighting]) -> Iterator[Sighting]:
    """A tab stays current while its browser is behind another app. Then only the moment of opening it counts."""
    yield from outside(tabs, (window.span for window in other_apps))
    yield from (tab for tab in tabs if tab.end == tab.start)


def _cleaned(kept: Iterable[Sighting]) -> Iterator[Sighting]:
    known: dict[tuple[str, str], tuple[str, str]] = {}
    for one in kept:
        if (one.title, one.url) not in known:
            known[one.title, one.url] = cleaning.title(one.title, one.url), cleaning.url(one.url)
        title, url = known[one.title, one.url]
        if url or one.kind == "window":
            yield Sighting(round(one.start), round(one.end), clip(one_line(one.app), 60), title, url)
