"""Judges a value by its own characters: a placeholder, a path, a name, a likely password, or random."""

import re

LINE_START = r"(?:[ \t]{0,12}\d{1,6}[→\t:])?[+>-]?"
"""A pattern for what a tool may put before a file's line: its number, or a diff's sign."""

_PLACEHOLDER = re.compile(
    r"\[?(?:REDACTED|PRIVATE)(?![\w-])|\$[{(]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)\Z|\{\{|\{[\w.\[\]]*\}?\Z|<[\w -]+>"
    r"|%(?:[svq]\Z|\(|\w+%)|(?:[*.…•_?-]+|x{3,}|X{3,})\Z|(?i:your)[_ -]"
)
_KEYWORDS = re.compile(
    "none|null|nil|undefined|true|false|yes|no|on|off|str|string|int|bool|boolean|bytes|text|any|secretstr|required"
    "|optional|empty|missing|invalid|incorrect|wrong|expired|unset|hidden|await|new|include|inherit|read|write|ok"
    "|pass(?:word|wd|code)?|pwd|pw|psk|secret|token|value"
)
PATH = re.compile(r"(?:~|\.\.?)/|/(?:[a-z.][a-z0-9._-]*|Users|Volumes)(?:/|\Z)|[A-Z]:\\|[a-z][a-z0-9+]{1,12}://")
ATTRIBUTE = re.compile(r"[&*]?[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]\w{0,30})+!?")
NAME = re.compile(r"[A-Za-z]*(?:_[A-Za-z]+)+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)+")
ALGORITHM = re.compile(r"(?:h?sha|md|argon|aes|base|utf|pbkdf|oauth|wpa|[hre]s|ed|u?int|float)-?\d", re.IGNORECASE)
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
HEX = re.compile(r"(?:0x)?[0-9a-fA-F]+")
_TECHNICAL = re.compile(
    r"[\w@./:-]*\.(?:[a-z]{1,5}|local|internal)(?::\d+)*|v?\d+(?:[.:/-]\d+)+[\w+:.-]*|\d+(?:\.\d+)?-?[A-Za-z%]{1,10}"
    r"|(?:[a-z]+\d?[_/:-])+(?:[a-z]+\d?|v?\d{1,2})|[\w.-]+:\d+|[\w.]+[(\[<].*|\(.*|\w+=.+"
    r"|[a-z]\w*\.[a-z_]+|(?:[a-z]+_){2,}[a-z]+\d*|[a-z]{2}_[A-Z]{2}\..*|--.*"
)
"""A host, a file, a version, a time, a quantity, a name such as `us-east-1`, a call, a locale or a flag."""
_WORD = re.compile(
    r"(?=[A-Za-z][a-z]{2})(?=[AEIOU]|[A-Z]?[a-z]{0,3}[aeiouy])(?![A-Z]?[a-z]{0,20}?(?:q[^u]|j[^aeiou]|[^aeiouyA-Z\d\W_]{5}))"
    r"[A-Za-z][a-z]++|(?:To|In|Is|Of|On|By|As|At|Up|No|Or|ID)(?![a-z])|(?=[A-Z]{0,2}[AEIOU])[A-Z]{4,}(?![a-z])|API|URL|HTTP|XML"
)
_PIECE = re.compile(r"[A-Za-z]+|\d+")


def is_placeholder(value: str) -> bool:
    """Whether the value is a placeholder: a variable, a template's field, or a mask."""
    return bool(_PLACEHOLDER.match(value))


def is_harmless(value: str) -> bool:
    return bool(is_placeholder(value) or _KEYWORDS.fullmatch(value.lower()) or PATH.match(value))


def has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def is_password_like(value: str) -> bool:
    """Whether it mixes letters with digits or symbols, and is nothing else that does."""
    if not 6 <= len(value) <= 200 or not value.isascii() or " " in value or not re.search("[A-Za-z]", value):
        return False
    if is_harmless(value) or ALGORITHM.match(value) or ATTRIBUTE.fullmatch(value) or _TECHNICAL.fullmatch(value):
        return is_random(value) and not is_harmless(value)
    return bool(re.search(r"\d|\w[!@#$%^&*+]+\w|\w[!#$]\Z", value)) or is_random(value)


def _is_wordy(value: str) -> bool:
    """Whether words make up most of its letters. In random base 62 they make up a quarter, and digits are scattered."""
    sample = value[:200]
    share = 0.6 if len(re.findall(r"\d[A-Za-z]", sample)) < 2 else 0.75
    return sum(map(len, _WORD.findall(sample))) >= share * sum(map(str.isalpha, sample))


def may_be_random(word: str) -> bool:
    """Whether a run of letters and digits could be part of a value that `is_random` or `is_random_in_one_case`."""
    if len(word) < 8 or word.isdigit():
        return False
    if word[1:].islower() or word.isupper():
        return is_random_in_one_case(word)
    return not _is_wordy(word)


def is_random(value: str) -> bool:
    """Whether it looks like generated base 62 or base 64. Hashes in hexadecimal and UUIDs do not."""
    if len(value) < 16 or value.islower():
        return False
    letters = [letter for letter in value[:200] if letter.isalpha()]
    capitals = sum(map(str.isupper, letters))
    is_mixed = len(letters) >= 8 and 0.15 <= capitals / len(letters) <= 0.85
    return is_mixed and not _is_wordy(value) and not UUID.search(value)


def is_random_in_one_case(value: str) -> bool:
    """Whether it looks like generated base 32 or base 36, which many identifiers are too."""
    return len(value) >= 16 and value.isalnum() and not HEX.fullmatch(value) and len(_PIECE.findall(value[:32])) >= 6


def is_key_like(value: str) -> bool:
    """Whether it is random in any alphabet. Only a label or a source can tell such a value from a hash."""
    is_hex = len(value) >= 32 and HEX.fullmatch(value) and not value.isdigit()
    return not is_harmless(value) and bool(is_hex or is_random(value) or is_random_in_one_case(value))
