"""Chooses a session's messages: by their text, tool, time or id."""

import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime, time, timedelta
from itertools import groupby
from typing import Any

from lib.dates import clock
from lib.errors import BadInput
from lib.text import nfc
from session.capture import snapshot
from session.capture.scrubbing import Scrubber, strings, texts
from session.drilldown.overview import record_of
from session.events import Event, Place, ToolCall, ToolResult, Transcript
from session.readers import lines
from session.readers.values import table

Message = list[Event]
"""The events of one record."""


class MessageSelector:
    """Chooses and redacts messages. All are redacted, since one that is not chosen may reveal a secret in another."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript, self._scrubber = transcript, Scrubber()
        self.hits = 0

    def where(self, wanted: Callable[[Message], bool], context: int = 0) -> Iterator[Message]:
        before: deque[Message] = deque(maxlen=context)
        after = 0
        events = (event for event in self._scrubber.events(self.transcript.events()) if not isinstance(event, Place))
        for _, group in groupby(events, record_of):
            message: Message = list(group)
            if wanted(message):
                self.hits += 1
                chosen, after = [*before, message], context
                before.clear()
            elif after:
                chosen, after = [message], after - 1
            else:
                before.append(message)
                continue
            yield from chosen

    def containing(self, text: str, context: int) -> Iterator[Message]:
        wanted = nfc(text)
        return self.where(lambda m: any(wanted in nfc(part) for event in m for part in _texts(event)), context)

    def of_tool(self, name: str, with_result: bool) -> Iterator[Message]:
        calls: set[str] = set()

        def wanted(message: Message) -> bool:
            calls.update(event.call for event in message if isinstance(event, ToolCall) and event.name == name)
            kinds = (ToolCall, ToolResult) if with_result else (ToolCall,)
            return any(getattr(event, "call", None) in calls for event in message if isinstance(event, kinds))

        yield from self.where(wanted)
        self.hits = len(calls)

    def between(self, start: str, end: str) -> Iterator[Message]:
        """Yields the messages between two times. A time without a date means any day of the session."""
        first, last = _bound(start, end=False), _bound(end, end=True)
        if isinstance(first, time) and isinstance(last, time):
            inside = all if first <= last else any  # 23:00 to 01:00 crosses midnight
            return self.where(lambda m: inside((first <= _local(m).time(), _local(m).time() <= last)))
        day = next(bound for bound in (first, last) if isinstance(bound, datetime))
        since, until = (datetime.combine(day, bound) if isinstance(bound, time) else bound for bound in (first, last))
        if since > until:
            raise BadInput("--from is later than --to; swap them, or give both a date.")
        return self.where(lambda m: since <= _local(m) <= until)

    def around(self, name: str, window: int) -> Iterator[Message]:
        names = {name} | {r.get("uuid") for r in self._originals() if table(r.get("message")).get("id") == name}
        return self.where(lambda m: record_of(m[0]) in names or getattr(m[0], "call", None) == name, window)

    def _originals(self) -> Iterator[dict[str, Any]]:
        if self.transcript.agent == "claude" and self.transcript.path.is_file():
            records = lines.objects(lines.read(self.transcript.path))
            yield from (record for record in records if isinstance(record.get("uuid"), str))

    def records(self, messages: list[Message]) -> list[dict[str, Any]]:
        """Returns the messages as Claude Code records: the file's own if it has them, or else converted ones."""
        names = {record_of(message[0]) for message in messages}
        own = {r["uuid"]: strings(r, self._scrubber.text) for r in self._originals() if r["uuid"] in names}
        chosen = []
        for message in messages:
            name = record_of(message[0])
            chosen += [own[name]] if name in own else list(snapshot.records(self.transcript, message))
        return chosen


def _local(message: Message) -> datetime:
    return datetime.fromtimestamp(int(message[0].at))


def _texts(event: Event) -> list[str]:
    return [event.name, *texts(event.input)] if isinstance(event, ToolCall) else [getattr(event, "text", "")]


def _bound(text: str, end: bool) -> time | datetime:
    """Parses one end of a range. An end given in minutes or days includes all of that minute or day."""
    spelled = unicodedata.normalize("NFKC", text).strip()
    rest = 59 if end and not re.search(r"\d:\d\d:\d\d", spelled) else 0
    if match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", spelled):
        return time(int(match[1]), int(match[2]), int(match[3] or rest))
    from dateutil.tz import tzlocal

    moment = datetime.fromtimestamp(int(clock.parse_moment(text, tzlocal(), end=end)))
    return moment + timedelta(seconds=-1 if end and not clock.has_time(spelled) else rest)
