"""Small operations on text that every part needs."""

import hashlib
import re
import unicodedata

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def clean(text: str) -> str:
    """Replaces lone surrogates, so that the text can be written as UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """Returns the form in which two spellings are compared: without case, width or spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def one_line(text: str) -> str:
    return " ".join((text if text.isprintable() else _CONTROL.sub(" ", clean(text))).split())


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def clip_middle(text: str, limit: int) -> str:
    """Cuts out the middle of a long text. Both ends stay, since a log's result comes last."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]}\n[… {len(text) - head - tail} characters left out …]\n{text[len(text) - tail :]}"


def fingerprint(*parts: str | bytes) -> str:
    """Returns a hash of the parts, as 16 hexadecimal digits."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode("utf-8", "replace")
        digest.update(b"%d:" % len(data) + data)
    return digest.hexdigest()[:16]


def slug(text: str, fallback: str, *, lower: bool = True, limit: int = 48) -> str:
    """Returns a part for a file name, of at most `limit` bytes. It keeps the letters of every script."""
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" or c == "_" else " " for c in nfc(text))
    name = re.sub("_+", "_", "-".join((kept.lower() if lower else kept).split()))
    return name.encode()[:limit].decode(errors="ignore").strip("-_") or fallback


def split_list(text: str) -> list[str]:
    """Returns the distinct items of a list typed with `,`, `、` or `，`."""
    return list(dict.fromkeys(item for part in re.split("[,、，]", text) if (item := one_line(nfc(part)))))


def split_names(text: str) -> list[str]:
    """Splits a list of names. If it has semicolons or lines, a comma is part of a name, as in `Whitlock, Dana`."""
    parts = [name for part in re.split("[;；\n]", text) if (name := one_line(nfc(part)))]
    return parts if len(parts) > 1 else split_list("".join(parts))


def version_order(text: str) -> list[int]:
    """Returns a sort key by which 4.10 comes after 4.9."""
    return [int(number) for number in re.findall(r"\d{1,9}", text)]
