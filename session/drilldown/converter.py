"""Converts a whole session to Markdown, with version 3's headings."""

import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from lib.errors import BadInput
from lib.files import write_atomic
from session.drilldown.messages import MessageSelector
from session.drilldown.overview import meta
from session.drilldown.printing import render
from session.readers import open_transcript


def convert(source: Path, target: Path | None) -> Path:
    text = _document(source, str(source))
    target = target or Path(str(source).removesuffix(".zst")).with_suffix(".md")
    if target.exists() and target.samefile(source):
        raise BadInput(f"{target} is the transcript itself; name another file to write.")
    write_atomic(target, text.encode(errors="replace"))
    return target


def convert_standard_input() -> None:
    with NamedTemporaryFile(prefix="standard-input-") as copy:  # readers go through a file more than once
        copy.writelines(sys.stdin.buffer)
        copy.flush()
        print(_document(Path(copy.name), "stdin"))


def _document(path: Path, source: str) -> str:
    about = meta(transcript := open_transcript(path))
    facts = {"session": about["session_id"], "開始": about["started_at"], "最終": about["ended_at"], "source": source}
    head = "# 会話履歴\n\n" + "".join(f"- {label}: {value}\n" for label, value in facts.items())
    chosen = MessageSelector(transcript).where(lambda message: getattr(message[0], "name", "") != "TaskUpdate")
    return "\n".join([head, *render(chosen, compress=True, results=False)])
