"""A page's file. Its seal says which lines we wrote, so any machine can tell, from the file alone, what was typed."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from lib.formats import front_matter
from lib.places import ROOT
from lib.text import fingerprint, nfc, version_order

_WIDTH = 6
_SEAL = re.compile(r"<!-- episodic:seal ([\w+/: ]*?) -->", re.ASCII)
_OUR_HEAD = re.compile(r"^---[ \t]*\n((?:(?!---).*\n)*?generator: .*\n(?:.*\n)*?)---[ \t]*$", re.MULTILINE)
_FIELD_LINE = re.compile(r"[ \t]|- |[^\s:#][^:]*:( |$)")
OWN_FIELDS = ("generator", "inputs", "generated", "updated_at", "source_count", "mention_count")
"""Never taken for the user's, who would otherwise freeze them by saving a page from an editor that stamps times."""


class Sheet(NamedTuple):
    """A page as found in the store."""

    meta: dict[str, Any]
    lines: list[str]
    marks: list[str] | None
    """One for the path, and for each generated front-matter value and line; None if there is no seal."""
    notes: dict[str, list[str]]
    """The marks of each note that was shown, by its id."""

    @property
    def release(self) -> list[int]:
        """Of the program that wrote it; empty for a predecessor's page or a user's own."""
        match = re.fullmatch(r"episodic ([\d.]+).*", str(self.meta.get("generator")))
        return version_order(match[1]) if match else []


@cache
def version() -> str:
    return str(json.loads((ROOT / ".claude-plugin/plugin.json").read_bytes())["version"])


def is_newer(sheet: Sheet) -> bool:
    return sheet.release > version_order(version())


def is_for(sheet: Sheet, path: str) -> bool:
    """Whether we wrote it at this path. A copy that the user made of a page is theirs."""
    return (sheet.marks or [])[:1] == [mark(path)]


def mark(line: str) -> str:
    """Blind to what editors change unasked: indentation, trailing blanks, the bullet's sign, escapes, composition."""
    plain = re.sub(r"^[*+] ", "- ", " ".join(nfc(line).split())).replace("\\", "")
    return base64.b64encode(bytes.fromhex(fingerprint(plain)))[:_WIDTH].decode()


def values(meta: Mapping[str, Any]) -> dict[str, tuple[str, Any]]:
    """Parsed front matter by mark. Each item of a list stands alone, as a list of one."""
    found = {}
    for key, value in meta.items():
        if key not in OWN_FIELDS and value not in (None, ""):
            for part in [[item] for item in value] if isinstance(value, list) else [value]:
                found[mark(json.dumps([key, part], ensure_ascii=False))] = (key, part)
    return found


def marks_of(meta: Mapping[str, object], lines: Iterable[str]) -> list[str]:
    as_read = front_matter.parse(front_matter.dump(meta, ""))[0]
    return [*values(as_read), *(mark(line) for line in lines if line.strip())]


def dump(sheet: Sheet, path: str, inputs: str) -> bytes:
    body = "\n".join(sheet.lines)
    own = {"generator": f"episodic {version()}", "inputs": inputs, "generated": fingerprint(body)}
    parts = [
        mark(path) + "".join(sheet.marks or ()),
        *(f"{note}:{''.join(marks)}" for note, marks in sheet.notes.items()),
    ]
    return front_matter.dump(sheet.meta | own, f"{body}\n\n<!-- episodic:seal {' '.join(parts)} -->\n")


def load(data: bytes) -> Sheet:
    """Raises BadInput or UnicodeDecodeError if the file cannot be read."""
    text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    if head := _OUR_HEAD.search(text):  # whatever was typed above the front matter, or inside it, joins the body
        lines = head[1].splitlines(keepends=True)
        fields, prose = ("".join(x for x in lines if bool(_FIELD_LINE.match(x)) == want) for want in (True, False))
        text = f"---\n{fields}---\n{text[: head.start()]}{prose}{text[head.end() :]}"
    meta, body = front_matter.parse(text.encode())
    seals = list(_SEAL.finditer(body))
    if not seals:
        return Sheet(meta, body.split("\n"), None, {})
    last = seals[-1]  # an earlier one is somebody's quotation
    generated, *notes = last[1].split(" ")
    shown = {note.partition(":")[0]: _split(note.partition(":")[2]) for note in notes}
    return Sheet(meta, (body[: last.start()] + body[last.end() :]).split("\n"), _split(generated), shown)


def _split(marks: str) -> list[str]:
    return [marks[at : at + _WIDTH] for at in range(0, len(marks), _WIDTH)]
