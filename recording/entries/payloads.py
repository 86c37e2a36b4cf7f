"""An entry's JSON: read strictly, and kept in a body that a person can read and search can find."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from lib import markdown
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.privacy.redaction import SECRET, redact
from lib.text import clip, one_line

MAX_BYTES = 2**20
MAX_DEPTH = 64
_TITLE_KEYS = ("title", "summary", "text", "message", "note")
_ESCAPED_MARK = re.compile(r"\\\[(REDACTED|PRIVATE)\\\](?![(:])")
_LAST_BLOCK = re.compile(r"^(`{3,})json\n(.*)\n\1\s*\Z", re.DOTALL | re.MULTILINE)


def parse(text: str, what: str = "The payload", example: str = '{"text": "…"}') -> Any:
    """Parses JSON, refusing whatever another reader might take differently: NaN, a repeated key, half a character."""
    too_deep = BadInput(f"{what} is nested more than {MAX_DEPTH} deep; flatten it.")
    try:
        if len(text.encode()) > MAX_BYTES:
            raise BadInput(f"{what} is larger than {MAX_BYTES // 2**20} MiB; split it.")
        value = json.loads(text, object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite)
        dump(value).encode()
    except RecursionError:
        raise too_deep from None
    except UnicodeError:
        raise BadInput(f"{what} holds a broken character; give it as UTF-8.") from None
    except ValueError as error:
        if str(error).startswith("Extra data"):
            raise BadInput(f"{what} goes on after its first JSON value ({error}); give one at a time.") from None
        raise BadInput(f"{what} is not valid JSON ({error}); write it like {example}.") from None
    if any(depth > MAX_DEPTH for depth, _, _ in walk(value)):
        raise too_deep
    return value


def dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {clip(key, 40)!r} is repeated")
        found[key] = value
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{clip(text, 40)} is not a finite number")
    return number


def walk(value: Any, depth: int = 0, key: str | int = "") -> Iterator[tuple[int, str | int, Any]]:
    """Yields every part of a value with its depth and its key or position, outermost first."""
    yield depth, key, value
    if isinstance(value, dict | list) and depth <= MAX_DEPTH:
        for name, part in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from walk(part, depth + 1, name)


def redacted(value: Any, key: str = "") -> Any:
    """Returns JSON data without secrets, whether one shows in a string itself or only beside its key."""
    if isinstance(value, dict):
        return {redact(name): redacted(part, name) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [redacted(part) for part in value]
    if isinstance(value, str):
        value = redact(value)
    elif not key or not isinstance(value, int | float):
        return value
    pair = dump({key: value})
    return value if redact(pair) == pair or redact(key) != key else SECRET


def title(safe: Any) -> str:
    """Returns the text under a title-like key, or else the JSON.

    Pass it redacted data, since half a secret is not recognized.
    """
    candidates = [safe.get(key) for key in _TITLE_KEYS] if isinstance(safe, dict) else [safe]
    words = next((item for item in candidates if isinstance(item, str) and one_line(item)), dump(safe))
    return clip(one_line(words[:1000]), 80)


def body(safe: Any, text: str) -> str:
    """Returns an entry's body: the redacted text, free of JSON's escapes, and then the JSON as it was given.

    Escapes can hide a secret from redaction, so JSON that holds one is marked private as a whole.
    """
    lines = map(markdown.inline, safe.split("\n")) if isinstance(safe, str) else _outline(safe)
    words, block = clip("\n".join(lines).strip(), 2 * MAX_BYTES), markdown.fenced(text, "json")
    if safe != json.loads(text):
        words = _ESCAPED_MARK.sub(r"[\1]", words)  # escaped, it would itself be taken for a secret
        opening = "<private>" * (1 + text.lower().count("/private"))  # or a closing tag of its own would end ours
        block = f"{opening}\n\n{block}"
    return f"{words}\n\n{block}\n".lstrip()


def _outline(value: Any) -> Iterator[str]:
    for depth, key, part in walk(value):
        if depth:
            words = part if isinstance(part, str) else "" if part and isinstance(part, dict | list) else dump(part)
            yield "  " * (depth - 1) + "- " + markdown.inline(f"{key}: {words}")


def text_of(entry: Episode) -> str:
    """Returns the JSON exactly as it was appended.

    If an edit by hand has removed it, returns the body as a JSON string.
    """
    if block := _LAST_BLOCK.search(entry.body):
        try:
            parse(block[2])
            return block[2]
        except BadInput:
            pass
    return dump(entry.body)


def value_of(entry: Episode) -> Any:
    return json.loads(text_of(entry))
