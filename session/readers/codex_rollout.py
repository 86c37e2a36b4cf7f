"""One Codex rollout as events. Codex writes most things twice: as an event, and as what the model saw."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from lib.text import fingerprint
from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolCall, ToolResult
from session.readers import codex_tools as tools
from session.readers import lines, threads
from session.readers.values import local_path, moment, prose, string, table, tagged

_INJECTED = re.compile(r"\s*(# AGENTS\.md|<([a-z]+[_ ][a-z_ ]+|skill|INSTRUCTIONS)[ >])")
_IDE_REQUEST = "## My request for Codex:"
_TIME_ORDERED = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")


class _Line(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    ordinal: int | None = None
    payload: msgspec.Raw = msgspec.Raw(b"")


_DECODER = msgspec.json.Decoder(_Line)
_WANTED = ("session_meta", "turn_context", "event_msg", "response_item")


class Rollout:
    def __init__(self, session: str, subagent: str, at: float) -> None:
        self.origin, self.subagent, self.at = session, subagent, at
        self.out: list[Event] = []
        self.place = self.shown_place = ("", "", "")
        self.model = self.task = self.forked_at = ""
        self.turn, self.count, self.prompts = session, 0, 0
        self.own_from = 0
        self.copying = False
        self.layer = ""
        """Where messages are read: "events", or "items" in a rollout whose events have none."""
        self.unconfirmed = ""
        self.direct: dict[str, str] = {}
        """The tool of each call that was made by name, since an event reports it again."""
        self.scripts: dict[str, str] = {}
        """JavaScript of which no event has yet said what it ran."""
        self.running: dict[str, str] = {}
        """Commands that outlived their script, and the call that already shows each."""
        self.unanswered: dict[str, list[str]] = {}

    def events(self, source: Iterable[bytes]) -> Iterator[Event]:
        for data in source:
            line = lines.decode(_DECODER, data)
            if line is None or (line.payload and line.type not in _WANTED):
                continue
            if line.ordinal is not None and line.ordinal < self.own_from:
                continue
            self.at = moment(line.timestamp, self.at)
            if line.payload:
                self._take(line.type, table(lines.decode(lines.ANY, line.payload)))
            else:
                self._bare(table(lines.decode(lines.ANY, data)))
            yield from self.out
            self.out.clear()

    def _bare(self, record: dict[str, Any]) -> None:
        if "type" in record:
            self._item(record)
        elif "id" in record:
            self.layer = "items"
            self._header(record)

    def _take(self, kind: str, payload: dict[str, Any]) -> None:
        if kind == "session_meta":
            self._header(payload)
        elif kind == "event_msg" and payload.get("type") in ("task_started", "turn_started"):
            self._start(string(payload.get("turn_id")))
        elif self.copying:
            return
        elif kind == "turn_context":
            self.model = string(payload.get("model")) or self.model
            self.place = (local_path(string(payload.get("cwd"))) or self.place[0], *self.place[1:])
        elif kind == "response_item":
            self._item(payload)
        elif payload.get("type") == "item_completed":
            self._event(table(payload.get("item")))
        else:
            self._event(payload)

    def _header(self, header: dict[str, Any]) -> None:
        """A fork's own header is followed by its parent's, and by the parent's turns under new times."""
        session = string(header.get("id"))
        self.origin = session or self.origin
        if not self.forked_at and (header.get("forked_from_id") or self.subagent) and _TIME_ORDERED.match(session):
            self.forked_at = session[:13]
        if not any(self.place):
            git = table(header.get("git"))
            self.place = (string(header.get("cwd")), string(git.get("branch")), string(git.get("repository_url")))
            if isinstance(start := header.get("subagent_history_start_ordinal"), int):
                self.own_from = start
        if self.subagent and not self.count:
            self._add(Notice, text=threads.STARTED)

    def _start(self, task: str) -> None:
        self._show_scripts()
        self.copying = bool(_TIME_ORDERED.match(task)) and task[:13] < self.forked_at
        self.task = task or "unnamed"

    def _add(self, kind: type[Event], **fields: Any) -> None:
        name = f"{self.turn}:{self.count}" if self.count or kind is not Prompt else self.turn
        if self.place != self.shown_place and not self.subagent:
            cwd, branch, remote = self.shown_place = self.place
            self.out.append(Place(id=f"{name}@", at=self.at, cwd=cwd, branch=branch, remote=remote))
        self.out.append(kind(id=name, at=self.at, subagent=self.subagent, **fields))
        self.count += 1

    def _prompt(self, text: str) -> None:
        if text.startswith("# Context from my IDE"):
            text = text.partition(_IDE_REQUEST)[2] or text
        if self.subagent or not (text := text.strip()):
            return
        mid_turn = self.task == self.turn
        if not mid_turn:
            self._show_scripts()
            self.prompts += 1
            # A turn's id is the same in a fork, whose times are not.
            self.turn = self.task if len(self.task) > 16 else fingerprint(self.origin, str(self.prompts), text)
            self.task, self.count = self.task and self.turn, 0
        self._add(Prompt, text=text, mid_turn=mid_turn)

    def _event(self, event: dict[str, Any]) -> None:
        kind = string(event.get("type"))
        if kind in ("user_message", "UserMessage"):
            self.layer = self.layer or "events"
            text = prose(event.get("message") or event.get("content"))
            if self.layer == "events" and event.get("kind") in (None, "plain"):
                self._prompt(text + "\n[image]" * bool(event.get("images") or event.get("local_images")))
        elif kind in ("agent_message", "AgentMessage", "Plan"):
            self._choose_items()
            text = prose(event.get("message") or event.get("content") or event.get("text"))
            if text and (self.layer != "items" or kind == "Plan"):
                self.layer = self.layer or "events"
                self._add(Reply, text=text, model=self.model)
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            self._show_scripts()
            self.task = ""
            if kind == "turn_aborted":
                self._add(Notice, text="[Request interrupted by user]")
            elif text := string(table(event.get("error")).get("message")):
                self._add(Notice, text=text)
        elif kind == "error" and (text := string(event.get("message"))):
            self._add(Notice, text=text)
        else:
            self._finished(kind, event)

    def _finished(self, kind: str, event: dict[str, Any]) -> None:
        call = string(event.get("call_id") or event.get("id"))
        if self.direct.get(call, "running") != "running":
            return
        calls, text, failed = tools.finished(kind, event)
        if not calls:
            return
        self.scripts.clear()
        if shown := call if call in self.direct else self.running.pop(string(calls[0][1].get("command")), ""):
            self._add(ToolResult, call=shown, text=text, failed=failed)
        else:
            self._work(call, calls, text, failed)

    def _work(self, call: str, calls: list[tools.Call], text: str, failed: bool) -> None:
        for name in self._calls(call, calls):
            self._add(ToolResult, call=name, text=text, failed=failed)

    def _calls(self, call: str, calls: list[tools.Call]) -> list[str]:
        names = [f"{call}+{n}" if n else call for n in range(len(calls))]
        for name, (tool, given) in zip(names, calls, strict=True):
            self._add(ToolCall, call=name, name=tool, input=given)
        return names

    def _show_scripts(self) -> None:
        for call, script in self.scripts.items():
            self._calls(call, tools.scripted(script))
        self.scripts.clear()

    def _choose_items(self) -> None:
        """The model answers, and no event has held the person's words: this rollout has them only as items."""
        if not self.layer and self.unconfirmed:
            self.layer = "items"
            self._prompt(self.unconfirmed)

    def _item(self, item: dict[str, Any]) -> None:
        kind, call = string(item.get("type")), string(item.get("call_id"))
        if kind == "message":
            self._message(item.get("role"), item.get("content"))
        elif kind == "reasoning" and (text := prose(item.get("summary"))):
            self._choose_items()
            self._add(Thought, text=text)
        elif kind == "custom_tool_call" and item.get("name") == "exec":
            self._choose_items()
            self.scripts[call] = string(item.get("input"))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._choose_items()
            space, name = string(item.get("namespace")), string(item.get("name")) or "local_shell"
            name = f"{space.rstrip('_')}__{name.lstrip('_')}" if space.startswith("mcp__") else name
            calls = tools.direct(name, item.get("arguments") or item.get("input") or item.get("action"))
            self.direct[call] = calls[0][0]
            self.unanswered[call] = self._calls(call, calls)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(call, item.get("output"))

    def _output(self, call: str, output: object) -> None:
        text, failed = tools.output(output)
        if call in self.scripts:
            calls = tools.scripted(self.scripts.pop(call))
            self._work(call, calls, text, failed)
            if not failed and (command := string(calls[0][1].get("command"))):
                self.running[command] = call
        for name in self.unanswered.pop(call, ()):
            self._add(ToolResult, call=name, text=text, failed=failed)
        if self.direct.get(call) == "AskUserQuestion" and not self.subagent and (words := tools.answers(text)):
            self._add(Prompt, text=words, mid_turn=True)
        elif call in self.direct and "\nProcess running with session ID" in prose(output)[:200]:
            self.direct[call] = "running"

    def _message(self, role: object, content: object) -> None:
        if role == "assistant":
            self._choose_items()
            if self.layer == "items" and (text := prose(content)):
                self._add(Reply, text=text, model=self.model)
        elif role == "user" and self.layer != "events":
            blocks = [prose(block) for block in content] if isinstance(content, list) else [prose(content)]
            if cwd := tagged("cwd", blocks[0] if blocks and blocks[0].startswith("<environment_context>") else ""):
                self.place = (cwd, *self.place[1:])
            text = "\n".join(block for block in blocks if not _INJECTED.match(block))
            if self.layer:
                self._prompt(text)
            else:
                self.unconfirmed = text or self.unconfirmed
