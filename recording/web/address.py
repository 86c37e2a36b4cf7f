"""What a URL means: its credentials, whether two name one page, and whether it is private. Nothing here connects."""

import ipaddress
import re
import socket
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit, urlunsplit

from lib.errors import BadInput

MAX_URL_CHARACTERS = 8000
_LOCAL_NAME = re.compile(r"(^|\.)(localhost|localdomain|local|internal|intranet|private|corp|home|lan|arpa|ts\.net)$")
_SECRET_PARAMETER = re.compile(
    r"((access|auth|id|refresh|private|api|oauth|session)[_-]?)?token|(api|access|secret)[_-]?key|(client[_-]?)?secret"
    r"|pass(word|wd)|pwd|jwt|sig|signature|phpsessid|jsessionid|x-(amz|goog)-(signature|credential|security-token)",
    re.IGNORECASE,
)
_TRACKING_PARAMETER = re.compile(
    r"(utm|mtm|hsa)_\w+|pk_(campaign|kwd|source|medium|content)|(fb|g|d|ms|tw|tt|y)clid|[gw]braid|gclsrc|srsltid"
    r"|gad_(source|campaignid)|_ga|_gl|mc_[ce]id|_hsenc|_hsmi|__hs(tc|sc|fp)|mkt_tok|igsh(id)?|li_fat_id|ref_src"
    r"|vero_(id|conv)|oly_(anon|enc)_id|ck_subscriber_id|wt\.mc_id|n_cid|spm|spm_id_from|vd_source|share_(source|medium)",
    re.IGNORECASE,
)
# These names choose the page on other sites.
_SITE_TRACKING = {
    "youtube.com": ("si", "feature"),
    "youtu.be": ("si", "feature"),
    "open.spotify.com": ("si",),
    "x.com": ("s", "t"),
    "twitter.com": ("s", "t"),
}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
IP = ipaddress.IPv4Address | ipaddress.IPv6Address


class Address(NamedTuple):
    given: str
    """With its credentials: only ever sent to the site itself."""
    url: str
    """Without them, and without tracking parameters."""
    host: str
    identity: str
    """Equal for two spellings of one page's address."""
    has_credentials: bool


def parse(text: str) -> Address:
    """Parses an http or https URL. An error never repeats the text, which may hold a password."""
    text = text.strip()
    if len(text) > MAX_URL_CHARACTERS:
        raise BadInput(f"The URL is longer than {MAX_URL_CHARACTERS} characters; give a shorter one.")
    try:
        parts = urlsplit(text)
        # A browser reads a backslash as a slash, and would see another host than we do.
        if parts.scheme not in ("http", "https") or "\\" in parts.netloc or not text.isprintable():
            raise ValueError
        host = _host(parts.hostname or "")
        port = None if parts.port == {"http": 80, "https": 443}[parts.scheme] else parts.port
    except ValueError:
        raise BadInput("That is not an http or https URL; give one like https://example.com/page.") from None
    bare = _without(parts._replace(netloc=parts.netloc.rpartition("@")[2]), _is_secret)
    has_credentials = urlunsplit(bare) != urlunsplit(parts)
    of_site = _SITE_TRACKING.get(host.removeprefix("www.").removeprefix("m."), ())
    bare = _without(bare, lambda name, _: name in of_site or bool(_TRACKING_PARAMETER.fullmatch(name)))
    rest = f"{parts.path or '/'}?{bare.query}#{bare.fragment if is_route(bare.fragment) else ''}"
    rest = re.sub("%[0-9a-f]{2}", lambda code: code[0].upper(), quote(rest, "%/?#&=+"), flags=re.IGNORECASE)
    return Address(urlunsplit(parts), urlunsplit(bare), host, f"{parts.scheme} {host} {port} {rest}", has_credentials)


def is_route(fragment: str) -> bool:
    """Whether a fragment chooses a page of a single-page application, and not a place within a page."""
    return fragment.startswith(("/", "!"))


def _host(name: str) -> str:
    if ":" in name:
        return str(ipaddress.IPv6Address(name))
    host = unquote(name).encode("idna").decode().lower().rstrip(".")
    if not re.fullmatch(r"[\w.-]+", host):
        raise ValueError
    return host


def _is_secret(name: str, value: str) -> bool:
    return bool(value and _SECRET_PARAMETER.fullmatch(name))


def _without(url: SplitResult, unwanted: Callable[[str, str], bool]) -> SplitResult:
    """Drops parameters from the query and the fragment. `unwanted` is given each one's name and value."""
    return url._replace(query=_filtered(url.query, unwanted), fragment=_filtered(url.fragment, unwanted))


def _filtered(parameters: str, unwanted: Callable[[str, str], bool]) -> str:
    route, mark, rest = parameters.partition("?") if is_route(parameters) else ("", "", parameters)
    pairs = [(pair, *unquote(pair).partition("=")) for pair in rest.split("&")]
    kept = [pair for pair, name, _, value in pairs if not unwanted(name, value)]
    return route + (mark if kept else "") + "&".join(kept)


def literal(host: str) -> IP | None:
    """Returns the IP address that a host spells, in any form that a browser takes: 127.1, 0x7f000001, 2130706433."""
    try:
        return ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return None


def is_private(host: str, resolved: Iterable[str] = ()) -> bool:
    """Whether a host is on a private network, by its spelling or by the addresses that it resolved to."""
    if ip := literal(host):
        return not _is_public(ip)
    return "." not in host or bool(_LOCAL_NAME.search(host)) or any(map(is_private, resolved))


def _is_public(ip: IP) -> bool:
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if inner:
            return _is_public(inner)
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved
