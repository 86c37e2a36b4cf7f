"""Reads and writes a page's file.

The file ends in a checksum footer, `<!-- episodic:seal … -->`, with a hash of each generated line. So any machine can
tell from the file alone what the user typed.
"""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from lib.formats import front_matter
from lib.places import ROOT
from lib.text import fingerprint, nfc, version_order

_WIDTH = 6
_SAMPLE_CHARACTERS = 12
_FOOTER = re.compile(r"<!-- episodic:seal ([\w+/: ]*?) -->", re.ASCII)
_OUR_HEAD = re.compile(r"^---[ \t]*\n((?:(?!---).*\n)*?generator: .*\n(?:.*\n)*?)---[ \t]*$", re.MULTILINE)
_FIELD_LINE = re.compile(r"[ \t]|- |[^\s:#][^:]*:( |$)")
_LINK = re.compile(r"\[((?:\\.|[^\[\]\\])*)\]\(<?(?!https?:)([^<>\[\]]*?)\.md>?\)")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})[^`]*")
_CONFLICT_MARKER = re.compile(r"(<{7}|\|{7}|>{7})(?: .*)?|(={7})")
OWN_FIELDS = ("generator", "inputs", "generated", "updated_at", "source_count", "mention_count")
"""Never taken for the user's, who would otherwise freeze them by saving a page from an editor that stamps times."""


class ParsedPage(NamedTuple):
    """A page as found in the store."""

    meta: dict[str, Any]
    lines: list[str]
    hashes: list[str] | None
    """One for the path, and for each generated front-matter value and line; None if there is no footer."""
    notes: dict[str, list[str]]
    """The hashes of each note that was shown, by its id."""
    links: Mapping[str, str] = {}
    """For the hash of each generated line that has links, the line's hash without their targets."""
    samples: Mapping[str, list[str]] = {}
    """For the hash of each generated paragraph, the hashes of a few characters at its start, middle and end."""
    head: str = ""
    """The value of `generated` in the front matter that the footer was written with. Release 4.0.0 left it out."""
    footers: int = 1
    """More than one after Git has merged two versions. Their hashes are then joined."""

    @property
    def is_mixed(self) -> bool:
        """Whether it has parts of two versions of the page."""
        return self.footers > 1 or (bool(self.head) and self.meta.get("generated", self.head) != self.head)

    @property
    def release(self) -> list[int]:
        """Returns the version that wrote the page. It is empty for version 3's page or a user's own."""
        match = re.fullmatch(r"episodic ([\d.]+).*", str(self.meta.get("generator")))
        return version_order(match[1]) if match else []


@cache
def version() -> str:
    return str(json.loads((ROOT / ".claude-plugin/plugin.json").read_bytes())["version"])


def is_newer(parsed: ParsedPage) -> bool:
    return parsed.release > version_order(version())


def is_for(parsed: ParsedPage, path: str) -> bool:
    """Whether we wrote it at this path. A copy that the user made of a page is theirs."""
    return (parsed.hashes or [])[:1] == [line_hash(path)]


def line_hash(line: str) -> str:
    """Returns a line's short hash, ignoring what editors change unasked: spacing, bullets, escapes, composition."""
    plain = re.sub(r"^[*+] ", "- ", " ".join(nfc(line).split())).replace("\\", "")
    return base64.b64encode(bytes.fromhex(fingerprint(plain)))[:_WIDTH].decode()


def values(meta: Mapping[str, Any]) -> dict[str, tuple[str, Any]]:
    """Returns the front matter's values by hash. Each item of a list stands alone, as a list of one."""
    found = {}
    for key, value in meta.items():
        if key not in OWN_FIELDS and value not in (None, ""):
            for part in [[item] for item in value] if isinstance(value, list) else [value]:
                found[line_hash(json.dumps([key, part], ensure_ascii=False))] = (key, part)
    return found


def generated(meta: Mapping[str, Any], lines: list[str]) -> ParsedPage:
    """A page with no notes, and all that its footer says about it."""
    as_read = front_matter.parse(front_matter.dump(meta, ""))[0]
    marked = [(line_hash(line), line) for line in lines if line.strip()]
    links = {name: _hash_without_targets(line) for name, line in marked if _LINK.search(line)}
    samples = {name: _samples(line) for name, line in marked if _is_paragraph(line)}
    return ParsedPage(dict(meta), lines, [*values(as_read), *(name for name, _ in marked)], {}, links, samples)


def _is_paragraph(line: str) -> bool:
    return len(line) >= _SAMPLE_CHARACTERS and not line.startswith(("#", "- ", " ", "→"))


def _samples(line: str) -> list[str]:
    text = _LINK.sub("", line).strip() or line
    last = max(0, len(text) - _SAMPLE_CHARACTERS)
    return [line_hash(text[at : at + _SAMPLE_CHARACTERS]) for at in (0, last // 2, last)]


def find_samples(line: str, samples: list[str]) -> list[int | None]:
    """Where each of a paragraph's samples ends in this line; None for one that is not in it."""
    ends = {line_hash(line[max(0, end - _SAMPLE_CHARACTERS) : end]): end for end in range(len(line), 0, -1)}
    return [ends.get(sample) for sample in samples]


def _hash_without_targets(line: str, except_at: int = -1) -> str:
    """Hashes a line without its link targets.

    A label that repeats the file's name is left out too, since Obsidian renames it with the file. The link that starts
    at `except_at` is treated the other way, for a rename that changed only one of the two.
    """

    def label(link: re.Match[str]) -> str:
        is_name = link[1].replace("\\", "") == _file_name(link)
        return "[]" if is_name != (link.start() == except_at) else f"[{link[1]}]"

    return line_hash(_LINK.sub(label, line))


def _file_name(link: re.Match[str]) -> str:
    return unquote(link[2]).rpartition("/")[2]


def _with_other_targets(line: str, generated: set[str]) -> Iterator[str]:
    """The hashes without targets that the line may have had. A new label on an unchanged target is the user's."""
    yield _hash_without_targets(line)
    for link in _LINK.finditer(line):
        if line_hash(line[: link.start(1)] + _file_name(link) + line[link.end(1) :]) not in generated:
            yield _hash_without_targets(line, link.start())


def line_hashes(parsed: ParsedPage) -> dict[int, str]:
    """The hash of each line that is not blank, by number. A line whose links were rewritten keeps its old hash."""
    hashes = {number: line_hash(line) for number, line in enumerate(parsed.lines) if line.strip()}
    present, recorded = set(hashes.values()), set(parsed.hashes or ()).union(*parsed.notes.values())
    missing = defaultdict(list)
    for name in parsed.hashes or parsed.links:
        if name in parsed.links and name not in present:
            missing[parsed.links[name]].append(name)
    for number in [number for number, name in hashes.items() if missing and name not in recorded]:
        forms = _with_other_targets(parsed.lines[number], recorded)
        if names := next(filter(None, map(missing.get, forms)), None):
            hashes[number] = names[0]
            names[:] = [name for name in names[1:] if name != hashes[number]] or names[:1]
    return hashes


def dump(parsed: ParsedPage, path: str, inputs: str) -> bytes:
    body = "\n".join(parsed.lines)
    own = {"generator": f"episodic {version()}", "inputs": inputs, "generated": fingerprint(body)}
    recorded = parsed._replace(hashes=[line_hash(path), *(parsed.hashes or ())], head=own["generated"])
    return front_matter.dump(parsed.meta | own, f"{body}\n\n{footer(recorded)}\n")


def footer(parsed: ParsedPage) -> str:
    """Returns the checksum footer. `head` comes last, so that a splice inside the footer is noticed too."""
    groups = {
        **parsed.notes,
        "links": [name + other for name, other in parsed.links.items()],
        "samples": [name + "".join(samples) for name, samples in parsed.samples.items()],
        "head": [parsed.head],
    }
    parts = [f"{name}:{text}" for name, hashes in groups.items() if (text := "".join(hashes)) or name in parsed.notes]
    return f"<!-- episodic:seal {' '.join([''.join(parsed.hashes or ()), *parts])} -->"


def with_footer(data: bytes, parsed: ParsedPage) -> bytes:
    """The same file with this parsed's footer in the place of its own."""
    text = data.decode()
    *_, last = _FOOTER.finditer(text)
    return (text[: last.start()] + footer(parsed) + text[last.end() :]).encode()


def load(data: bytes) -> ParsedPage:
    """Parses a page. Raises BadInput or UnicodeDecodeError if the file cannot be read."""
    text = "\n".join(_without_conflict_markers(re.split(r"\r\n?|\n", data.decode("utf-8-sig"))))
    if head := _OUR_HEAD.search(text):  # whatever was typed above the front matter, or inside it, joins the body
        lines = head[1].splitlines(keepends=True)
        fields, prose = ("".join(x for x in lines if bool(_FIELD_LINE.match(x)) == want) for want in (True, False))
        text = f"---\n{fields}---\n{text[: head.start()]}{prose}{text[head.end() :]}"
    meta, body = front_matter.parse(text.encode())
    found = list(_FOOTER.finditer(body))
    if not found:
        return ParsedPage(meta, body.split("\n"), None, {})
    # An earlier footer with another page's path is somebody's quotation.
    footers = [footer for footer in found if footer[1][:_WIDTH] == found[-1][1][:_WIDTH]]
    hashes: list[str] = []
    groups: dict[str, str] = defaultdict(str)
    for footer in reversed(footers):
        body = body[: footer.start()] + body[footer.end() :]
        first, *others = footer[1].split(" ")
        known = set(hashes)
        hashes += [name for name in _split(first) if name not in known]
        for name, _, value in (other.partition(":") for other in others):
            groups[name] = groups[name] + value if name in ("links", "samples") else value
    links = {pair[:_WIDTH]: pair[_WIDTH:] for pair in _split(groups.pop("links", ""), 2)}
    samples = {row[:_WIDTH]: _split(row[_WIDTH:]) for row in _split(groups.pop("samples", ""), 4)}
    written_with = groups.pop("head", "")
    shown = {name: _split(value) for name, value in groups.items()}
    return ParsedPage(meta, body.split("\n"), hashes, shown, links, samples, written_with, len(footers))


def _without_conflict_markers(lines: list[str]) -> Iterator[str]:
    """Keeps both sides of a Git conflict, and drops their common ancestor. Markers in a code block are quoted text."""
    fence = part = ""
    for line in lines:
        found = _CONFLICT_MARKER.fullmatch(line)
        marker = found and (found[1] or found[2])[0]
        if marker and (part or (marker in "<>" and not fence)):
            part = "" if marker == ">" else marker
        elif part != "|":
            if opening := _FENCE.fullmatch(line):
                fence = ("" if line.strip().startswith(fence) else fence) if fence else opening[1]
            yield line


def _split(hashes: str, count: int = 1) -> list[str]:
    return [hashes[at : at + _WIDTH * count] for at in range(0, len(hashes), _WIDTH * count)]
