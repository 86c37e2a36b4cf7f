"""Apps' names. One browser goes by several, depending on the system and on who reports it."""

import re
from functools import lru_cache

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


def _bare(app: str) -> str:
    return re.sub(r"\.(exe|app)$|[\W_]", "", fold(app)) or fold(app)


@lru_cache(1024)
def name(app: str) -> str:
    """The name that is stored."""
    return next((known for known, spellings in _BROWSERS.items() if re.fullmatch(spellings, _bare(app))), app)


@lru_cache(1024)
def key(app: str) -> str:
    """Equal for two spellings of one app."""
    return _bare(name(app))


def is_browser(app: str) -> bool:
    return name(app) in _BROWSERS or bool(_OTHER_BROWSER.search(key(app)))
