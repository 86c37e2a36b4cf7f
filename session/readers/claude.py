"""Claude Code's transcripts, from 1.0 on, and snapshots, which have the same shape."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from lib.text import fingerprint
from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolCall, ToolResult, Transcript
from session.readers import claude_wording as wording
from session.readers import found, lines, threads
from session.readers.found import Found
from session.readers.values import moment, prose, string, table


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


_DECODER = msgspec.json.Decoder(_Record)
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation", "permission-mode")
_SKIPPED = re.compile(
    rb'\{(?:"parentUuid":[^,]*,"isSidechain":\w+,)?'
    rb'(?:"type":"(?!user"|assistant"|attachment"|system")|"attachment":\{"type":"(?!queued_command"))'
)
"""Most lines show in their first bytes that they hold no conversation, which spares decoding them."""
_SESSION = re.compile(rb'"sessionId": ?"([^"]+)"')


def recognises(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return "message" in record
    return kind in _BOOKKEEPING or (isinstance(kind, str) and "sessionId" in record and "data" not in record)


def discover() -> Iterator[Found]:
    for folder in sorted(found.home("CLAUDE_CONFIG_DIR", "~/.claude").glob("projects/*/")):
        siblings = _sibling_subagents(folder)
        for path in sorted(folder.glob("[!.]*.jsonl")):
            yield from _found(path, siblings)


def sessions(path: Path) -> Iterator[Found]:
    return _found(path, _sibling_subagents(path.parent))


def _found(path: Path, siblings: dict[str, list[Path]]) -> Iterator[Found]:
    if not path.name.startswith("agent-") and "subagents" not in path.parts[-4:-1]:
        session = path.stem if re.fullmatch(found.UUID, path.stem) else _identity(path)[1]
        yield from found.in_files("claude", path, session, _subagents(path, session, siblings))


def _sibling_subagents(folder: Path) -> dict[str, list[Path]]:
    """Version 2.0 put them beside the sessions, and only their content names the parent."""
    by_session = defaultdict(list)
    for path in sorted(folder.glob("agent-*.jsonl")):
        if path.is_file() and (match := _SESSION.search(next(lines.read(path), b""))):
            by_session[match[1].decode(errors="replace")].append(path)
    return by_session


def _subagents(path: Path, session: str, siblings: dict[str, list[Path]]) -> list[Path]:
    if path.name.startswith("agent-"):
        return []
    nested = sorted((path.parent / path.name.partition(".jsonl")[0] / "subagents").rglob("agent-*.jsonl"))
    # Compaction and prompt suggestions run as subagents too, and repeat the conversation.
    nested = [file for file in nested if not file.name.startswith(("agent-acompact", "agent-aprompt_suggestion"))]
    return nested + siblings.get(session, [])


def _identity(source: Path | bytes) -> tuple[str, str]:
    """The agent and the session, as the content names them."""
    for record in lines.head(lines.read(source)):
        if session := string(record.get("sessionId")):
            return string(table(record.get("episodic")).get("agent")) or "claude", session
    return "claude", source.stem if isinstance(source, Path) else ""


def read(path: Path, session: str, outputs: bool) -> Transcript:
    agent, named = _identity(path)
    session = session or (path.stem if re.fullmatch(found.UUID, path.stem) else named)

    def events() -> Iterator[Event]:
        files = _subagents(path, session, _sibling_subagents(path.parent))
        subagents = [partial(_events, file, session, outputs, file.stem.removeprefix("agent-")) for file in files]
        return threads.weave(_events(path, session, outputs), subagents)

    return Transcript(agent, session, path, events)


def read_bytes(data: bytes) -> Transcript:
    agent, session = _identity(data)
    return Transcript(agent, session, Path(), lambda: threads.weave(_events(data, session, True)))


def _events(source: Path | bytes, session: str, outputs: bool, subagent: str = "") -> Iterator[Event]:
    thread = _Thread(session, subagent, outputs)
    times = (moment(record.get("timestamp"), 0) for record in lines.head(lines.read(source)))
    thread.at = next(filter(None, times), 0) or (int(source.stat().st_mtime) if isinstance(source, Path) else 0)
    return thread.events(lines.read(source))


class _Thread:
    """One file's records, in order."""

    def __init__(self, session: str, subagent: str, outputs: bool) -> None:
        self.session, self.file_subagent, self.outputs = session, subagent, outputs
        self.at = 0.0
        self.id = self.subagent = self.shell_call = ""
        self.place = ("", "")
        self.inline_subagent = "subagent"
        self.questions: set[str] = set()
        self.after_caveat = self.forked = False
        self.out: list[Event] = []

    def events(self, source: Iterable[bytes]) -> Iterator[Event]:
        own, out = False, self.out
        for number, line in enumerate(source):
            record = None if _SKIPPED.match(line) else lines.decode(_DECODER, line)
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
            if not self._take(record, number):
                return
            if own or record.episodic or len(out) > 1000:
                yield from out
                out.clear()
        if not own:
            self._drop_copied_tail()
        yield from out

    def _drop_copied_tail(self) -> None:
        """Results and notices after the parent's last reply are the parent's too."""
        if self.forked and not self.file_subagent:
            start = next((n for n, event in enumerate(self.out) if isinstance(event, Prompt)), len(self.out))
            self.out[:start] = [event for event in self.out[:start] if isinstance(event, Place)][-1:]

    def _take(self, record: _Record, number: int) -> bool:
        """Adds a record's events. False if the rest of the file is of no interest."""
        attachment, message = record.attachment, record.message
        if attachment and attachment.type != "queued_command":
            return True
        self.at = moment(record.timestamp, self.at)
        self.id = record.uuid or fingerprint(self.session, self.file_subagent, str(number))
        self.subagent = self.file_subagent or (record.agent_id or self.inline_subagent if record.is_sidechain else "")
        first = len(self.out)
        if record.episodic and record.episodic.get("as"):
            self._marked(record, record.episodic)
        elif attachment:
            self._text(prose(attachment.prompt), attachment.origin, mid_turn=True)
        elif message and record.type == "assistant":
            self._assistant(message, bool(record.is_api_error_message))
        elif message and record.type == "user" and not record.is_compact_summary:
            if self.file_subagent and message.content == "Warmup":
                return False
            self._user(record, message)
        cwd, branch = place = record.cwd or "", record.git_branch or ""
        if place != self.place and cwd and len(self.out) > first and not (self.subagent or record.episodic):
            self.place = place
            self.out.insert(first, Place(id=f"{self.out[first].id}@", at=self.at, cwd=cwd, branch=branch))
        return True

    def _add(self, kind: type[Event], **fields: Any) -> None:
        self.out.append(kind(id=self.id, at=self.at, subagent=self.subagent, **fields))
        self.id += "+"  # a record's later events

    def _marked(self, record: _Record, mark: dict[str, str]) -> None:
        text = string(record.message.content) if record.message else mark.get("text", "")
        match mark["as"]:
            case "place":
                self._add(Place, cwd=record.cwd or "", branch=record.git_branch or "", remote=mark.get("remote", ""))
            case "notice":
                self._add(Notice, text=text)
            case kind:
                self._add(Prompt, text=text, mid_turn=kind == "aside")

    def _assistant(self, message: _Message, failed: bool) -> None:
        content = message.content or []
        for block in [_Block("text", content)] if isinstance(content, str) else content:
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
        content = message.content or []
        texts = []
        for block in [_Block("text", content)] if isinstance(content, str) else content:
            if block.type == "tool_result":
                self._result(block, ask=not (record.episodic or self.subagent))
            else:
                texts.append(block.text or (f"[{block.type}]" if block.type in ("image", "document") else ""))
        if texts:
            text = "\n".join(texts)
            if not record.is_meta:
                self._text(text, record.origin, mid_turn=len(texts) < len(content) and isinstance(content, list))
            self.after_caveat = wording.is_caveat(text)

    def _result(self, block: _Block, ask: bool) -> None:
        call, failed = block.tool_use_id or "", bool(block.is_error)
        asked = call in self.questions
        text = prose(lines.decode(lines.ANY, block.content)) if self.outputs or failed or asked else ""
        self._add(ToolResult, call=call, text=text, failed=failed)
        if ask and (failed or asked) and (words := wording.rejection(text) if failed else wording.answers(text)):
            self._add(Prompt, text=words, mid_turn=True)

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
            self._add(Prompt, text=text.strip(), mid_turn=mid_turn)
