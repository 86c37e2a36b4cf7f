"""Turns the bytes of a user's text file into text."""

UTF_8 = ("ascii", "utf-8", "utf-8-sig")
_LIKELY = (*UTF_8, "utf-16", "utf-16-le", "utf-16-be", "cp932", "gb18030", "cp1252")


def detect(data: bytes) -> str:
    """Returns the name of the codec that the text was most likely saved with."""
    import chardet  # slow to import

    found = chardet.detect(data, include_encodings=_LIKELY, max_bytes=len(data) + 1, compat_names=False)
    return found["encoding"] or "utf-8"
