"""Takes secrets and <private> spans out of text."""

import re

_PRIVATE = re.compile(r"<private>.*?(?:</private>|\Z)", re.DOTALL | re.IGNORECASE)
_KEY = re.compile(r"(?<![A-Za-z0-9])(?:sk-|gh[pousr]_|AKIA)[\w-]{16,}", re.ASCII)


def redact(text: str) -> str:
    return _KEY.sub("[REDACTED]", _PRIVATE.sub("[PRIVATE]", text))
