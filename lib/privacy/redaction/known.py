"""Remembers the secrets found in a session, so that they are also removed where nothing labels them as secrets."""

import base64
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from lib.privacy.redaction import SECRET
from lib.privacy.redaction.spans import Span, replaced
from lib.privacy.redaction.values import is_harmless, is_key_like, is_password_like

_MOST = 200
_LONGEST = 400
_EXAMPLE = re.compile(
    r"postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|rabbitmq|minio(?:admin)?|elastic|grafana|keycloak|docker|ubuntu|root"
    r"|admin(?:istrator)?|guest|user|example|changeme|default|test(?:ing)?|dev(?:elopment)?|production|local(?:host)?|123456\d*",
    re.IGNORECASE,
)
"""Default passwords, which are also the names of other things."""


class KnownSecrets:
    def __init__(self) -> None:
        self._forms: dict[str, None] = {}
        self.added = 0
        """How many have been added so far."""

    def add(self, secrets: Iterable[str], *, certain: bool) -> None:
        """Remembers secrets. A plain word or number must be `certain`, or a mistake would spread."""
        for secret in secrets:
            if (
                secret in self._forms
                or secret.rstrip("=") in self._forms
                or not 4 <= len(secret) <= _LONGEST
                or SECRET in secret
            ):
                continue
            if is_harmless(secret) or _EXAMPLE.fullmatch(secret):
                continue
            is_distinct = secret.isdigit() or not secret.isalpha() or len(secret) >= 8
            if is_password_like(secret) or is_key_like(secret) or (certain and is_distinct and len(secret) >= 6):
                data = secret.encode("utf-8", "replace")
                self._forms |= dict.fromkeys(
                    [
                        secret.rstrip("=") if len(secret) > 20 else secret,
                        quote(data, safe=""),
                        base64.b64encode(data).decode(),
                    ]
                )
                self.added += 1
        while len(self._forms) > 3 * _MOST:
            del self._forms[next(iter(self._forms))]

    def redact(self, text: str) -> str:
        if not self._forms:
            return text
        spans = [span for form in self._forms if form in text for span in _occurrences(form, text)]
        return replaced(text, spans, SECRET) if spans else text


def _occurrences(secret: str, text: str) -> Iterator[Span]:
    """Finds a secret anywhere. A word or a number counts only where it is not part of a longer one."""
    edge = "[A-Za-z]" if secret.isalpha() else "[A-Za-z0-9]" if secret.isdigit() else "(?!)"
    return (match.span() for match in re.finditer(f"(?<!{edge}){re.escape(secret)}(?!{edge})", text))
