"""Converts a Word file to Markdown."""

import html
import io
import re
import zipfile

from lib import capped
from lib.errors import BadInput

_MAX_XML_BYTES = 32 * 2**20
_MAX_TAGS = 800_000
"""More would take long to reach the memory cap."""


def read(source: str, data: bytes) -> tuple[str, str]:
    """Returns the document as Markdown and as plain lines. Pictures are left out."""
    try:
        return capped.parse(_convert, data)
    except BadInput as error:
        raise BadInput(f"{source} cannot be read as a Word file: {error}; open it and save it as text.") from None


def _convert(data: bytes) -> tuple[str, str]:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise BadInput("it is damaged, has a password, or is in the older .doc format")
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    if sum(part.file_size for part in parts) > _MAX_XML_BYTES:
        raise BadInput(f"its text unpacks to more than {_MAX_XML_BYTES // 2**20} MiB")
    if sum(archive.open(part).read(_MAX_XML_BYTES).count(b"<") for part in parts) > _MAX_TAGS:
        raise BadInput(f"it has more than {_MAX_TAGS:,} XML tags")

    import mammoth
    from markdownify import markdownify

    page = mammoth.convert_to_html(
        io.BytesIO(data), convert_image=lambda _: [], style_map="p.Title => h1:fresh", include_embedded_style_map=False
    ).value
    body = markdownify(page, heading_style="atx", bullets="-", escape_underscores=False, table_infer_header=True)
    lines = re.sub(r"<br />|</(?:p|h\d|li)>", "\n", page)
    return body.strip() + "\n", html.unescape(re.sub(r"<[^<>]*>", "", lines))
