"""Apps' names, and which apps are browsers. One browser has several names, depending on who reports it."""

import os
import plistlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from xml.parsers.expat import ExpatError

from lib.places import home
from lib.text import fold

_BROWSERS = {
    "Chrome": r"(com)?(google)?chrome(beta|dev|canary|unstable|stable|fortesting)?",
    "Chromium": r"(orgchromium|ungoogled)?chromium(browser)?",
    "Edge": r"(com)?(microsoft|ms)?edge(beta|dev|canary|stable)?",
    "Brave": r"(com)?brave(browser)?(beta|nightly)?",
    "Vivaldi": r"(comvivaldi)?vivaldi(stable|snapshot)?",
    "Opera": r"(comopera)?opera(gx|beta|developer)?",
    "Arc": r"arc",
    "Firefox": r"(org)?(mozilla)?firefox(esr|bin|developeredition|nightly|aurora)?|navigator|nightly",
    "Safari": r"(comapple)?safari(technologypreview)?",
}
_OTHER_BROWSER = re.compile(
    r"browser|ブラウザ|浏览器|瀏覽器|chrom(e|ium)|firefox|^crx|librewolf|waterfox|floorp|epiphany|sleipnir|duckduckgo"
    r"|^(zen|appzen.*|orion|dia|comet|(chatgpt)?atlas|helium|thorium|yandex|(naver)?whale|(orgkde)?(falkon|konqueror)"
    r"|midori|min|nyxt|palemoon|seamonkey|sidekick|sigmaos|wavebox|iexplore|360se|maxthon|(orggnome)?web|quark|夸克)$"
)
_DATA_FOLDERS = "/usr/local/share:/usr/share:/var/lib/flatpak/exports/share:/var/lib/snapd/desktop"


def _bare(app: str) -> str:
    return re.sub(r"\.(exe|app)$|[\W_]", "", fold(app)) or fold(app)


@lru_cache(1024)
def name(app: str) -> str:
    """Returns the name under which an app is stored."""
    return next((known for known, spellings in _BROWSERS.items() if re.fullmatch(spellings, _bare(app))), app)


@lru_cache(1024)
def key(app: str) -> str:
    """Returns a key that is equal for two spellings of one app."""
    return _bare(name(app))


def is_browser(app: str) -> bool:
    return name(app) in _BROWSERS or bool(_OTHER_BROWSER.search(key(app)))


def installed_browsers() -> set[str]:
    """Returns the keys of the apps that tell the system that they are browsers, whatever they are called."""
    return set(map(key, [*_linux_browsers(), *_macos_browsers()]))


def _linux_browsers() -> Iterator[str]:
    own = home("XDG_DATA_HOME", "~/.local/share")
    shared = filter(None, f"{os.environ.get('XDG_DATA_DIRS', '')}:{_DATA_FOLDERS}".split(":"))
    for folder in {own, own / "flatpak/exports/share", *map(Path, shared)}:
        for launcher in folder.glob("applications/*.desktop"):
            with suppress(OSError):
                entry = launcher.read_text("utf-8", "replace").partition("\n[Desktop Action")[0]
                if re.search(r"(?m)^Categories *=.*\bWebBrowser\b", entry):
                    yield from (launcher.stem, *re.findall(r"(?m)^(?:Name|StartupWMClass) *= *(.+)", entry))


def _macos_browsers() -> Iterator[str]:
    """Yields the apps that open both links and HTML files. Terminals and video players open only links."""
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        for bundle in folder.glob("*.app"):
            with suppress(OSError, ValueError, ExpatError):
                info = plistlib.loads((bundle / "Contents/Info.plist").read_bytes())
                if "'https'" in str(info.get("CFBundleURLTypes")) and "html" in str(info.get("CFBundleDocumentTypes")):
                    yield from (bundle.stem, str(info.get("CFBundleName", bundle.stem)))
