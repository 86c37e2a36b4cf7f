"""Turns one Claude Code file into events."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from lib.text import fingerprint
from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolCall, ToolResult, Unknown
from session.readers import claude_wording as wording
from session.readers import lines, threads, wrappers
from session.readers.values import moment, prose, string, table

_CONVERSATION = ("user", "assistant", "attachment", "system")
_BOOKKEEPING = (
    "progress|file-history-snapshot|queue-operation|summary|last-prompt|permission-mode|mode|ai-title|custom-title"
    "|agent-name|atis-latch|worktree-state|frame-link|pr-link|started|result|relocated|bridge-session"
    "|api-request|api-request-route|api-request-blob|api-request-shape|call-started|tools-used|cost-state"
    "|file-history-delta"
)
_SKIPPED = re.compile(
    rb'\{(?:"(?!type")[^"]++":(?:"[^"]*+"|\w++),)*+(?:"type":"(?:%s)"|"attachment":\{"type":"(?!queued_command"))'
    % _BOOKKEEPING.encode()
)
"""Most lines show in their first bytes that they hold no conversation, which spares decoding them.

Which plain fields come before the type depends on the client's version.
"""
_MOST_HELD = 1000
_LONG_LINE = 3000


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: msgspec.Raw = msgspec.Raw(b'""')  # most of a file's bytes, so decoded only when wanted
    is_error: bool | None = None


class _Message(msgspec.Struct, gc=False):
    content: str | list[_Block] | None = None
    model: str | None = None

    def blocks(self) -> list[_Block]:
        return [_Block("text", self.content)] if isinstance(self.content, str) else self.content or []


class _Attachment(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: Any = None
    origin: Any = None


class _Record(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    timestamp: Any = None
    session_id: str | None = None
    request_session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Any = None
    message: _Message | None = None
    attachment: _Attachment | None = None
    episodic: dict[str, str] | None = None
    """In our snapshots: the agent, and what the record is, so that nothing is guessed twice."""

    def is_known(self) -> bool:
        if self.type in ("user", "assistant"):  # other agents use these types too, for messages of another shape
            return self.message is not None and self.message.content is not None
        return self.type in _CONVERSATION or bool(re.fullmatch(_BOOKKEEPING, self.type))


_DECODER = msgspec.json.Decoder(_Record)


def _needed(line: bytes) -> bytes:
    """Returns the part of a line that is worth decoding."""
    return b"" if _SKIPPED.match(line) else line if len(line) < _LONG_LINE else without_second_result(line)


def without_second_result(line: bytes) -> bytes:
    """Cuts out the client's own copy of a tool's result, which is never read and is half of a usual file."""
    start = line.find(b',"toolUseResult":')
    end = line.find(b',"sourceToolAssistantUUID":', start)
    return line[:start] + line[end:] if 0 < start < end else line


class Thread:
    """Reads the records in order. `at` is the time of those that come before the first with a time of its own."""

    def __init__(self, session: str, subagent: str, at: float, outputs: bool, unknown: Unknown) -> None:
        self.session, self.file_subagent, self.outputs, self.unknown = session, subagent, outputs, unknown
        self.at, self.id, self.subagent = at, "", ""
        self.taken_back = False
        """Of the next event."""
        self.place = ("", "")
        self.shell_call = ""
        self.inline_subagent = "subagent"
        self.questions: set[str] = set()
        self.after_caveat = self.forked = False
        self.out: list[Event] = []

    def events(self, source: Iterable[bytes]) -> Iterator[Event]:
        own, out = False, self.out
        for number, _, record in lines.decoded(_DECODER, source, _needed):
            if record is None or not record.is_known():
                self.unknown.add((self.file_subagent, number))
            if record is None or not (record.message or record.attachment or record.episodic):
                continue
            if record.type == "assistant" and not own:
                # A fork opens with its parent's turns, and only their replies say so. Until then, events are held.
                own = record.request_session_id in (None, record.session_id)
                if not own:
                    out.clear()
                    self.forked, self.place = True, ("", "")
                    continue
                self._drop_copied_tail()
            if self.file_subagent and record.message and record.message.content == "Warmup":
                return  # the client only primed its cache
            self._take(record, number)
            if own or record.episodic or len(out) > _MOST_HELD:
                yield from out
                out.clear()
        if not own:
            self._drop_copied_tail()
        yield from out

    def _drop_copied_tail(self) -> None:
        """Drops the results and notices that follow the parent's last reply in a fork."""
        if self.forked and not self.file_subagent:
            start = next((n for n, event in enumerate(self.out) if isinstance(event, Prompt)), len(self.out))
            self.out[:start] = [event for event in self.out[:start] if isinstance(event, Place)][-1:]

    def _take(self, record: _Record, number: int) -> None:
        attachment, message = record.attachment, record.message
        if attachment and attachment.type != "queued_command":
            return
        self.at = moment(record.timestamp, self.at)
        self.id = record.uuid or fingerprint(self.session, self.file_subagent, str(number))
        self.subagent = self.file_subagent or (record.agent_id or self.inline_subagent if record.is_sidechain else "")
        self.taken_back = "taken_back" in (record.episodic or ())
        first = len(self.out)
        if record.episodic and record.episodic.get("as"):
            self._snapshot_record(record, record.episodic)
        elif attachment:
            self._text(prose(attachment.prompt), attachment.origin, mid_turn=True)
        elif message and record.type == "assistant":
            self._assistant(message, bool(record.is_api_error_message))
        elif message and record.type == "user" and not record.is_compact_summary:
            self._user(record, message)
        cwd, branch = place = record.cwd or "", record.git_branch or ""
        if place != self.place and cwd and len(self.out) > first and not (self.subagent or record.episodic):
            self.place = place
            self.out.insert(first, Place(id=f"{self.out[first].id}@", at=self.at, cwd=cwd, branch=branch))

    def _add(self, kind: type[Event], **fields: Any) -> None:
        self.out.append(kind(id=self.id, at=self.at, subagent=self.subagent, taken_back=self.taken_back, **fields))
        self.id += "+"  # a record's later events

    def _snapshot_record(self, record: _Record, extra: dict[str, str]) -> None:
        text = string(record.message.content) if record.message else extra.get("text", "")
        match extra["as"]:
            case "place":
                self._add(Place, cwd=record.cwd or "", branch=record.git_branch or "", remote=extra.get("remote", ""))
            case "notice":
                self._add(Notice, text=text)
            case kind:
                self._prompt(text, mid_turn=kind == "aside", is_plan="is_plan" in extra)  # 4.0.0 stored wrappers

    def _prompt(self, text: str, mid_turn: bool, is_plan: bool = False) -> None:
        asked = wrappers.request(text)
        if asked.text or not mid_turn:
            text = asked.text or wrappers.NO_REQUEST
            self._add(Prompt, text=text, mid_turn=mid_turn, is_plan=is_plan or asked.is_plan)
        else:
            self._add(Notice, text=wrappers.NO_REQUEST)  # a summary counts the events that it covers

    def _assistant(self, message: _Message, failed: bool) -> None:
        for block in message.blocks():
            if block.type == "tool_use":
                call = block.id or self.id
                self._add(ToolCall, call=call, name=block.name or "tool", input=table(block.input))
                if block.name == "AskUserQuestion":
                    self.questions.add(call)
            elif block.thinking:
                self._add(Thought, text=block.thinking)
            elif block.text and failed:
                self._add(Notice, text=block.text)
            elif block.text and message.model != "<synthetic>":
                self._add(Reply, text=block.text, model=message.model or "")

    def _user(self, record: _Record, message: _Message) -> None:
        blocks, texts = message.blocks(), []
        for block in blocks:
            if block.type == "tool_result":
                self._result(block, record.episodic)
            else:
                texts.append(block.text or (f"[{block.type}]" if block.type in ("image", "document") else ""))
        if texts:
            text = "\n".join(texts)
            if not record.is_meta:
                self._text(text, record.origin, mid_turn=len(texts) < len(blocks))
            self.after_caveat = wording.is_caveat(text)

    def _result(self, block: _Block, stored: dict[str, str] | None) -> None:
        call, failed = block.tool_use_id or "", bool(block.is_error)
        asked = call in self.questions
        text = prose(lines.decode(lines.ANY, block.content)) if self.outputs or failed or asked else ""
        refused = failed and ("refused" in (stored or ()) or wrappers.is_refusal(text))
        self._add(ToolResult, call=call, text=text, failed=failed and not refused, refused=refused)
        is_answer = (failed or asked) and not (stored or self.subagent)
        if is_answer and (words := wording.rejection(text) if failed else wording.answers(text)):
            self._prompt(words, mid_turn=True)

    def _text(self, text: str, origin: object, mid_turn: bool) -> None:
        kind, text = wording.classify(text)
        if kind == "prompt" and table(origin).get("kind", "human") != "human":
            kind = "notice"
        if kind == "nothing" or (kind == "command" and self.after_caveat):
            return
        if kind == "notice":
            self._add(Notice, text=text)
        elif self.subagent:
            if self.subagent == self.inline_subagent:  # version 1.0 does not name its subagents
                self.subagent = self.inline_subagent = f"subagent-{self.id[:8]}"
            self._add(Notice, text=threads.STARTED)
        elif kind == "output":
            self._add(ToolResult, call=self.shell_call, text=text)
        elif kind == "shell":
            self.shell_call = f"shell-{self.id}"
            self._add(Prompt, text=f"!{text}", mid_turn=mid_turn)
            self._add(ToolCall, call=self.shell_call, name="Bash", input={"command": text})
        else:
            self._prompt(text, mid_turn)
