"""Lists a session's tool calls and decisions as tables."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from lib.streams import print_json
from lib.text import clip
from session.capture.scrubbing import Scrubber, strings
from session.drilldown.overview import local_time, record_of
from session.events import CHANGES, Event, Prompt, ToolCall, ToolResult

Row = dict[str, str]
COLUMNS = {
    "reads": "time,tool,path_or_pattern,extra",
    "edits": "time,tool,file_path,summary",
    "bash": "time,tool,command,description",
    "tools": "time,tool,summary",
    "decisions": "time,kind,detail",
}
"""By the name of the method of `Listing` that yields the rows."""

_READS = re.compile(
    r"Read|Glob|Grep|NotebookRead"
    r"|mcp__.*serena.*__(read_file|find_symbol|find_referencing_symbols|get_symbols_overview|search_for_pattern|find_file)"
)
_TARGETS = ("command", "file_path", "notebook_path", "pattern", "substring_pattern", "name_path", "relative_path")
_MAIN_ARGUMENTS = (*_TARGETS, "url", "query", "skill", "path", "description")
_COMMIT = re.compile(r"\bgit(?: +-[cC] +\S+)* +commit\b")


def main_argument(given: dict[str, Any]) -> str:
    """Returns the name of the argument that says most about a call."""
    return next((key for key in _MAIN_ARGUMENTS if given.get(key)), "")


class Listing:
    """Each method yields one table's rows. Cells are redacted before they are cut."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._events, self._scrubber = events, Scrubber()

    def _calls(self) -> Iterator[ToolCall]:
        for event in self._events:
            if isinstance(event, ToolCall):
                yield event
            elif isinstance(event, Prompt):
                self._scrubber.learn(event)

    def _cell(self, value: object, limit: int = 200) -> str:
        if not value:
            return ""
        clean = strings(value, self._scrubber.text)
        text = clean if isinstance(clean, str) else msgspec.json.encode(clean).decode()
        return clip(" ⏎ ".join(text[: limit * 2].splitlines()), limit)

    @staticmethod
    def _row(call: ToolCall, **cells: str) -> Row:
        return {"time": local_time(call.at, "%H:%M:%S"), "tool": call.name, **cells, "id": record_of(call)}

    def reads(self) -> Iterator[Row]:
        for call in self._calls():
            if _READS.fullmatch(call.name):
                main = main_argument(call.input)
                rest = strings({key: value for key, value in call.input.items() if key != main}, self._scrubber.text)
                extra = self._cell(" ".join(f"{key}={value}" for key, value in rest.items()))
                yield self._row(call, path_or_pattern=self._cell(call.input.get(main), 4096), extra=extra)

    def edits(self) -> Iterator[Row]:
        for call in self._calls():
            if call.name in CHANGES:
                path = call.input.get("file_path") or call.input.get("notebook_path")
                yield self._row(call, file_path=self._cell(path, 4096), summary=self._change(call.input))

    def _change(self, given: dict[str, Any]) -> str:
        if isinstance(edits := given.get("edits"), list):
            return f"{len(edits)} edits"
        if "new_string" in given:
            return f"{self._cell(given.get('old_string'), 60)} → {self._cell(given['new_string'], 60)}"
        content = given.get("content", given.get("new_source"))
        return f"write {len(content)} chars" if isinstance(content, str) else self._cell(given.get("description"))

    def bash(self) -> Iterator[Row]:
        for call in self._calls():
            if call.name == "Bash":
                command, description = self._cell(call.input.get("command")), self._cell(call.input.get("description"))
                yield self._row(call, command=command, description=description)

    def tools(self, name: str | None = None) -> Iterator[Row]:
        for call in self._calls():
            if name in (None, call.name):
                key = main_argument(call.input) or next(iter(call.input), "")
                value = strings({key: call.input.get(key)}, self._scrubber.text)[key]
                yield self._row(call, summary=key and f"{key}={self._cell(value, 120)}")

    def decisions(self) -> Iterator[Row]:
        """Yields prompts, questions, answers and commits, in the order in which they happened."""
        questions: set[str] = set()
        answering = False
        for event in self._events:
            self._scrubber.learn(event)
            kind, detail = "", ""
            if isinstance(event, Prompt):
                kind, detail = "ask_user_answer" if answering and event.mid_turn else "user_prompt", event.text
            elif isinstance(event, ToolCall) and event.name == "AskUserQuestion":
                questions.add(event.call)
                kind, detail = "ask_user", _questions(event.input)
            elif isinstance(event, ToolCall) and event.name == "Bash":
                detail = str(event.input.get("command", ""))
                kind = "git_commit" if _COMMIT.search(detail) else ""
            answering = isinstance(event, ToolResult) and event.call in questions
            if kind:
                yield {"time": local_time(event.at, "%H:%M:%S"), "kind": kind, "detail": self._cell(detail)}


def _questions(given: dict[str, Any]) -> str:
    asked = given["questions"] if isinstance(given.get("questions"), list) else [given]
    return " / ".join(str(one.get("question", "")) for one in asked if isinstance(one, dict))


def print_table(rows: Iterable[Row], header: str, form: str, no_header: bool) -> None:
    if form == "json":
        print_json(list(rows))
        return
    columns, writer = header.split(","), csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([] if no_header else [columns])
    writer.writerows([_as_text(row[column]) for column in columns] for row in rows)


def _as_text(cell: str) -> str:
    """Escapes a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
