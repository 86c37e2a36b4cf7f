"""Finds secrets by their place in a document: a Kubernetes Secret's data, a table's column, recovery codes."""

import re
from collections.abc import Iterator

from lib.privacy.redaction.rules import Rule, compiled, matching
from lib.privacy.redaction.spans import Span
from lib.privacy.redaction.values import LINE_START, is_harmless, is_password_like, is_placeholder

_KIND = r"""kind\\?"?: ?\\?"?Secret\b"""
_YAML_DATA = rf"(?m)^{LINE_START}( *)(?:data|stringData):[ \t]*\r?\n((?:{LINE_START}\1 +[^\n]*+\n?)++)"
_YAML_VALUE = rf"""(?m)^{LINE_START} ++(?:[\w.-]++: ++(?![|>])["']?([^\n]*[^\s"'])|([\w+/=]{{8,}}+)\r?$)"""
_JSON_DATA = r""""(?:data|stringData)\\?": ?\{([^{}]*+)\}"""
_JSON_VALUE = r"""": ?\\?"([^"\\]++)"""
_OTHER_OBJECT = r"""(?m)\bkind\\?"?: ?\\?"?(\w+)|^\W{0,12}(?:\d+\W)?---"""
_NEAR = 20_000

_HEADING = r"(?:\w{1,20}[ _])?(?:pass(?:word|wd|code)?|pwd?|secret|token|api[ _]?key)|パスワード|密码|密碼|비밀번호"
_HEADER_CELL = (
    r"(?:pass(?:word|wd|code)?|pwd?|secret|token|key|パスワード|密码|密碼|비밀번호)[ \"*]{0,60}+(?:[|,\t│]|\r?\n)"
)
_CODE = r"(?:[*-] |\d{1,2}\. )?(?=[a-z -]{0,12}\d)[a-z\d]{4,12}(?:[ -][a-z\d]{4,8}){0,5}"
_CODES = (
    r"(?:(?:recovery|backup|scratch) codes?|リカバリー?コード|バックアップコード|恢复码|备用码|복구 코드|백업 코드)"
    rf"[^\n:：]{{0,40}}[:：\n]\s{{0,20}}({_CODE}(?:[,\s]{{1,12}}{_CODE})*+)"
)
_SEED = (
    r"""(?:mnemonic|(?:seed|recovery)[ _]?(?:phrase|words)|シードフレーズ|助记词)(?: is|は|是)?[\s"'`:：=]{1,10}"""
    r"((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b"
)


def _kubernetes_data(text: str, _: str) -> Iterator[Span]:
    """Finds the values in each `data` that belongs to a Secret. Its `kind` comes before it, or next after it."""
    if not compiled(_KIND).search(text):
        return
    for block, value in ((_YAML_DATA, _YAML_VALUE), (_JSON_DATA, _JSON_VALUE)):
        for data in compiled(block).finditer(text):
            start, end = data.span(data.lastindex or 0)
            earlier = text[max(0, start - _NEAR) : start].rpartition("apiVersion")[2]
            kinds = compiled(_OTHER_OBJECT).findall(earlier)[-1:]
            following = compiled(_OTHER_OBJECT).search(text, end, end + _NEAR)
            if ("".join(kinds) or (following and following[1])) == "Secret":
                values = compiled(value).finditer(text, start, end)
                yield from (
                    one.span(one.lastindex or 0) for one in values if not is_placeholder(one[one.lastindex or 0])
                )


def _columns(text: str, lower: str) -> Iterator[Span]:
    """Finds the cells under a heading such as "password", in CSV, Markdown and databases' tables."""
    at = 0
    while found := compiled(_HEADER_CELL).search(lower, at):
        start = lower.rfind("\n", 0, found.start()) + 1
        at = lower.find("\n", found.start()) + 1 or len(lower)
        header = re.sub(r"^ *\d+[→\t]", "", lower[start:at])
        if (mark := next((mark for mark in "|│\t," if mark in header), None)) and not re.search(r"[(=:{]", header):
            headings = [cell.strip(' "*\r\n') for cell in header.split(mark)]
            if wanted := [n for n, heading in enumerate(headings) if compiled(_HEADING).fullmatch(heading)]:
                spans, at = _cells(text, at, mark, len(headings), wanted)
                yield from spans


def _cells(text: str, at: int, mark: str, width: int, wanted: list[int]) -> tuple[list[Span], int]:
    """Returns the secrets in the rows that begin at `at`, and where those rows end."""
    spans = []
    while row := compiled(r"(?: *\d+→| +\d+\t)?([^\n]+)\n?").match(text, at):
        cells = row[1].split(mark)
        if len(cells) != width and row[1].strip("-+=|─┼├┤: \r"):
            break
        for column in wanted if len(cells) == width else ():
            value = cells[column].strip(' "`\r')
            if is_password_like(value) or (value.isdigit() and len(value) >= 6 and not is_harmless(value)):
                start = text.index(value, row.start(1) + sum(len(cell) + 1 for cell in cells[:column]))
                spans.append((start, start + len(value)))
        at = row.end()
    return spans, at


RULES: list[Rule] = [
    (" secret ", _kubernetes_data),
    ("password |passwd |passcode | pw | pwd | secret | token |apikey | key |パスワード|密码|密碼|비밀번호", _columns),
    (" codes |recovery|コード|恢复码|备用码|코드", matching(_CODES)),
    ("mnemonic|phrase| seed |シードフレーズ|助记词", matching(_SEED)),
    (
        " machine ",
        matching(rf"machine \S+\s+{LINE_START}\s*login \S+\s+{LINE_START}\s*password (\S{{1,200}})"),
    ),  # .netrc
]
