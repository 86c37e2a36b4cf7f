"""Reads a PDF's text."""

import io

from lib import capped
from lib.errors import BadInput
from recording.web.download import FetchedPage, FetchFailed

MAX_PAGES = 1000
MAX_CONTENT_BYTES = 16 * 2**20
"""Of all pages' drawing instructions, unpacked. More could not be read within the time limit."""


def read(data: bytes) -> FetchedPage:
    try:
        if b"%PDF-" not in data[:1024]:
            raise BadInput("it is another kind of file")
        title, text = capped.parse(_extract, data)
    except BadInput as error:
        raise FetchFailed(f"The PDF cannot be read: {error}. Nothing was saved; open it in a browser.") from None
    return FetchedPage(title, text, "direct")


def _extract(data: bytes) -> tuple[str, str]:
    """Returns the title and the text, with a blank line between pages."""
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError, LimitReachedError

    try:
        # pypdf rebuilds a wrong cross-reference table, but gives up if the pointer to it is missing.
        reader = PdfReader(io.BytesIO(data if b"startxref" in data else data + b"\nstartxref\n0\n%%EOF\n"))
        if len(reader.pages) > MAX_PAGES:
            raise BadInput(f"it has more than {MAX_PAGES:,} pages")
        unpacked = 0
        for page in reader.pages:
            contents = page.get_contents()
            unpacked += 0 if contents is None else len(contents.get_data())
            if unpacked > MAX_CONTENT_BYTES:
                raise LimitReachedError
        text = "\n\n".join(filter(None, (page.extract_text().strip() for page in reader.pages)))
    except FileNotDecryptedError:
        raise BadInput("it has a password") from None
    except LimitReachedError:
        raise BadInput(f"it unpacks to more than {MAX_CONTENT_BYTES // 2**20} MiB") from None
    if not text:
        raise BadInput("it holds no text, so it may be a scan")
    title = reader.metadata.title if reader.metadata else None
    # A font with a broken character map can give NULs and lone surrogates.
    return str(title or ""), text.replace("\0", "").encode(errors="replace").decode()
