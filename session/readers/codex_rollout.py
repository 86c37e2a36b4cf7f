"""Turns one Codex rollout into events. Codex writes most things twice: as an event, and as what the model saw."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from lib.text import fingerprint
from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolResult, Unknown
from session.readers import lines, threads, wrappers
from session.readers.codex_work import ToolCallTracker
from session.readers.values import local_path, moment, prose, string, table, tagged

_INJECTED = re.compile(r"\s*(# AGENTS\.md|<([a-z]+[_ ][a-z_ ]+|skill|INSTRUCTIONS)[ >])")
_IDE_REQUEST = "## My request for Codex:"
_TIME_ORDERED = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")


class _Line(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    ordinal: Any = None
    payload: msgspec.Raw = msgspec.Raw(b"")


_DECODER = msgspec.json.Decoder(_Line)
_WANTED = ("session_meta", "turn_context", "event_msg", "response_item")
_BOOKKEEPING = ("compacted", "world_state", "token_usage_record", "inter_agent_communication_metadata")


class History:
    """Which of a session's turns still stand, across its files."""

    def __init__(self) -> None:
        self.standing: list[tuple[int, str]] = []
        """Each turn's ordinal and id."""
        self.taken_back: set[str] = set()

    def roll_back(self, count: int) -> None:
        for _ in range(min(count, len(self.standing))):
            self.taken_back.add(self.standing.pop()[1])

    def revert(self, ordinal: int) -> None:
        """Takes back the turns from this line on."""
        self.roll_back(sum(start >= ordinal for start, _ in self.standing))


class Rollout:
    def __init__(self, session: str, subagent: str, at: float, unknown: Unknown, history: History) -> None:
        self.history, self.ordinal = history, 0
        self.origin, self.subagent, self.at, self.unknown = session, subagent, at, unknown
        self.out: list[Event] = []
        self.work = ToolCallTracker(self._add)
        self.place = self.shown_place = ("", "", "")
        self.model = ""
        self.task = ""
        """Codex's id for the turn that is running, if one is."""
        self.turn, self.count, self.prompts = session, 0, 0
        """Our id for the turn, its events so far, and the turns so far. Events' ids are made of these."""
        self.forked_at, self.own_from, self.copying = "", 0, False
        """Turns with an earlier id, and lines with a lower ordinal, are copies of a parent's."""
        self.layer = ""
        """Where messages are read: "events", or "items" in a rollout whose events have none."""
        self.unconfirmed = ""
        """The person's words as an item, while the layer is not yet known."""

    def events(self, source: Iterable[bytes]) -> Iterator[Event]:
        for number, data, line in lines.decoded(_DECODER, source):
            if line is None or (line.payload and line.type not in _WANTED):
                if line is None or line.type not in _BOOKKEEPING:
                    self.unknown.add((self.subagent, number))
            elif not isinstance(line.ordinal, int) or line.ordinal >= self.own_from:
                self.at = moment(line.timestamp, self.at)
                self.ordinal = line.ordinal if isinstance(line.ordinal, int) else number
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
        """Reads a header. A fork's own is followed by its parent's, and by the parent's turns under new times."""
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
        self.work.show_scripts()
        self.copying = bool(_TIME_ORDERED.match(task)) and task[:13] < self.forked_at
        self.task = task or "unnamed"

    def _add(self, kind: type[Event], **fields: Any) -> None:
        name = f"{self.turn}:{self.count}" if self.count or kind is not Prompt else self.turn
        if kind is ToolResult and wrappers.is_refusal(fields["text"]):
            fields |= {"failed": False, "refused": True}
        if self.place != self.shown_place and not self.subagent:
            cwd, branch, remote = self.shown_place = self.place
            self.out.append(Place(id=f"{name}@", at=self.at, cwd=cwd, branch=branch, remote=remote))
        self.out.append(kind(id=name, at=self.at, subagent=self.subagent, **fields))
        self.count += 1

    def _prompt(self, text: str) -> None:
        asked = wrappers.request(text)
        if text.startswith("# Context from my IDE"):  # stored turn ids were made from the rest
            text = text.partition(_IDE_REQUEST)[2] or text
        if self.subagent or not (text := text.strip()):
            return
        mid_turn = self.task == self.turn
        if not mid_turn:
            self.work.show_scripts()
            self.prompts += 1
            # A turn's id is the same in a fork, whose times are not.
            self.turn = self.task if len(self.task) > 16 else fingerprint(self.origin, str(self.prompts), text)
            self.task, self.count = self.task and self.turn, 0
            self.history.standing.append((self.ordinal, self.turn))
        self._add(Prompt, text=asked.text or wrappers.NO_REQUEST, mid_turn=mid_turn, is_plan=asked.is_plan)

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
            self.work.show_scripts()
            self.task = ""
            if kind == "turn_aborted":
                self._add(Notice, text=threads.INTERRUPTED)
            elif text := string(table(event.get("error")).get("message")):
                self._add(Notice, text=text)
        elif kind == "thread_rolled_back" and isinstance(count := event.get("num_turns"), int):
            self.history.roll_back(count)
            self._add(Notice, text=f"The user took back the last {count} turn(s).")
        elif kind == "error" and (text := string(event.get("message"))):
            self._add(Notice, text=text)
        else:
            self.work.reported(kind, event)

    def _choose_items(self) -> None:
        """Switches to reading items, if the model answers before any event has held the person's words."""
        if not self.layer and self.unconfirmed:
            self.layer = "items"
            self._prompt(self.unconfirmed)

    def _item(self, item: dict[str, Any]) -> None:
        kind = string(item.get("type"))
        if kind == "message":
            self._message(item.get("role"), item.get("content"))
        elif kind == "reasoning" and (text := prose(item.get("summary"))):
            self._choose_items()
            self._add(Thought, text=text)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._choose_items()
            self.work.called(item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            answer = self.work.returned(item)
            if answer and not self.subagent:
                self._add(Prompt, text=answer, mid_turn=True)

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
