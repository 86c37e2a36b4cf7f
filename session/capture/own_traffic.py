"""Replaces what our own skills, commands and tools were given or returned by a reference.

A diary belongs in the diary alone, and a recalled memory must not come back as a new one, where `forget` would miss it.
Events are replaced and never dropped, so that a turn's length does not depend on what follows.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from msgspec.structs import replace

from session.capture.scrubbing import rewritten, texts
from session.events import TITLE, Event, Notice, Place, Prompt, ToolCall, ToolResult, Turn

REFERENCE = "[kept by episodic]"
HANDOFF_START, HANDOFF_END = "# Handoff from episodic, session", "End of the handoff."
_HANDOFF = re.compile(rf"{HANDOFF_START} (\w+):.*?(?:{HANDOFF_END}[^\n]*|\Z)", re.DOTALL)
HANDED_OVER = re.compile(rf"Continue session (\w+)\. {re.escape(REFERENCE)}")
"""What is left of a handoff in a prompt, whether `--to` sent it or the user pasted it."""

_SAVES = ("diary", "minutes", "append", "web")
_UPKEEP = ("setup", "uninstall", "config", "demo", "status", "doctor", "flush", "retry", "import", "pause", "resume")
_SKILL = re.compile(r"(?:^/|(?<!\w)\$)(?:episodic:)?episodic-(recording|search|setup)\b")
_SKILL_FILE = re.compile(r"skills/episodic-(recording|search|setup)/SKILL\.md")
_COMMAND = re.compile(
    r"""(?:^|[;&|(`\n]|\b(?:then|do|else)\s)[ \t]*
    (?:(?:\w+=(?:"[^"\n]*"|'[^'\n]*'|[^\s"']*)
      |env|exec|time|command|nohup|uvx|uv[ ]run|(?:ba|z)?sh|python3?|timeout[ ]\w+)[ ]+)*
    (?:"[^"\n]{0,300}/|'[^'\n]{0,300}/|["']|(?:"[^"\n]{0,300}")?(?:[^\s;&|"']|\\[ ]){0,300}/)?
    (?:(?:episodic|\$\{?EPISODIC\w*\}?)["']?(?:[ ]|\\\n)+(?P<command>[a-z][a-z-]+)
      |(?P<saved>diary|minutes)/save\.sh|(?P<web>fetch-jina)\.sh
      |session-extract\.py|jsonl-to-markdown\.py|scripts/search/(?:search|recent)\.sh)""",
    re.VERBOSE,
)
_HINT = re.compile(r"episodic|EPISODIC|save\.sh|fetch-jina|session-extract|jsonl-to-markdown|scripts/search/")
_SCRIPTED_TOOL = re.compile(r"""mcp__episodic|\btools(?:\.|\[["'])episodic(?!-memory)""")
_STORE_FILE = re.compile(
    r"/(?:raw/[\w-]+|raw-staging(?:/[\w-]+)?)/\d{4}-\d\d-\d\d/\d{6}_|/wiki/(?:diary|minutes)/\d{6}\.md"
)
_SCRATCH = re.compile(r"<<|(?<![\d&])>(?!&| ?/dev/null)|\b(?:echo|printf|tee|mktemp|date)\b|(?:^|\s)(?:rm|cat) ")
_SENTENCE = re.compile(r"[^\n.!?。！？\"']+")
_FOLLOW_UPS = 5
"""How many prompts after the recording skill can still be answers to it."""
_LOOK_BACK = 3
_SHORTEST_PHRASE = 20
_MOST_PHRASES = 300


def purpose(call: ToolCall) -> str:
    """Returns the command or skill of ours that a call uses, "recall" for another way into the memory, or ""."""
    name = call.name.lower()
    if name == "skill":
        match = _SKILL.match(f"/{call.input.get('skill') or call.input.get('command')}")
        return match[1] if match else ""
    if re.match(r"mcp_+(plugin_)?episodic_|(mcp-(user-)?)?episodic[-_]", name) and "episodic-memory" not in name:
        return "recall"
    if call.name not in ("Bash", "Read", "exec"):
        return ""
    text = str(call.input.get("command") or call.input.get("file_path") or call.input.get("input") or "")
    if _HINT.search(text):
        used = [m["command"] or m["saved"] or ("web" if m["web"] else "recall") for m in _COMMAND.finditer(text)]
        if used:
            return next((save for save in _SAVES if save in used), used[0])
        if match := _SKILL_FILE.search(text):
            return match[1]
        if _SCRIPTED_TOOL.search(text):
            return "recall"
    return "recall" if _STORE_FILE.search(text) else ""


def replaced(turns: Iterable[tuple[Turn, dict[str, str]]]) -> Iterator[Turn]:
    """Yields the turns with our traffic replaced. Each comes in with the purposes of its calls to us.

    The last few turns are held back, since a diary is saved after it is told.
    """
    held: deque[Turn] = deque()
    diary: list[str] = []
    follow_ups = 0
    for turn, purposes in turns:
        turn = Turn(turn.id, [_without_handoff(event) for event in turn.events])
        view = _TurnTraffic(turn, purposes, answering=follow_ups > 0)
        if view.saved or "extract" in purposes.values() or not view.dictating:
            follow_ups = 0
        else:
            follow_ups = _FOLLOW_UPS if view.invoked else follow_ups - 1
        if "diary" in purposes.values():
            phrases = view.phrases()
            diary = (diary + phrases)[-_MOST_PHRASES:]
            held = deque(
                _TurnTraffic(old, {}, told=True).replaced(phrases) if _tells(old, phrases) else old for old in held
            )
        held.append(view.replaced(diary))
        if len(held) > _LOOK_BACK:
            yield held.popleft()
    yield from held


def _without_handoff(event: Event) -> Event:
    if isinstance(event, Prompt) and HANDOFF_START in event.text:
        return replace(event, text=_HANDOFF.sub(rf"Continue session \1. {REFERENCE}", event.text))
    return event


def _tells(turn: Turn, phrases: list[str]) -> bool:
    return any(phrase in event.text for event in turn.events if isinstance(event, Prompt) for phrase in phrases)


def _invocation(event: Event) -> re.Match[str] | None:
    return _SKILL.search(event.text) if isinstance(event, Prompt) else None


class _TurnTraffic:
    """Which parts of one turn are ours.

    The turn may be `answering` the recording skill's question, or have `told` a diary that a later turn saved. If it is
    `dictating`, its prose goes from event `start` on. If it is only `recalling`, the reply to our results goes. The
    calls in `replaced_calls` go in any case.
    """

    def __init__(self, turn: Turn, purposes: dict[str, str], answering: bool = False, told: bool = False) -> None:
        self.turn, self.purposes = turn, purposes
        self.calls = [event for event in turn.events if isinstance(event, ToolCall)]
        used = {*purposes.values(), *(match[1] for event in turn.events if (match := _invocation(event)))}
        self.invoked, self.saved = "recording" in used, not used.isdisjoint(_SAVES)
        self.cwd = next((event.cwd for event in turn.events if isinstance(event, Place)), "")
        recording = self.invoked or self.saved or answering or told
        self.saving = "\n".join(str(call.input) for call in self.calls if purposes.get(call.call) in _SAVES)
        works = recording and any(self._is_work(call) for call in self.calls)
        private = told or "diary" in used or (self.invoked and not self.saved)
        self.dictating = private or (recording and not works and used != {"web"})
        self.replaced_calls = set(purposes)
        if recording:
            self.replaced_calls |= {
                c.call for c in self.calls if self._feeds(c) or (self.dictating and not self._is_work(c))
            }
        idle = all(call.call in purposes or call.name == "ToolSearch" for call in self.calls)
        self.recalling = idle and bool(used - {*_UPKEEP, "web"})
        self.start = 0 if answering or told else self._start()

    def _start(self) -> int:
        """Returns the index of the prompt that led to our first call. Work before that prompt is not ours."""
        start = 0
        for number, event in enumerate(self.turn.events):
            if isinstance(event, Prompt):
                start = number
            if _invocation(event) or (isinstance(event, ToolCall) and event.call in self.replaced_calls):
                break
        return start

    def _feeds(self, call: ToolCall) -> bool:
        """Whether the call writes a file that one of our commands reads."""
        redirected = re.findall(r">\s*[\"']?([^\s\"'&;]+)", str(call.input.get("command", "")))
        written = [str(call.input.get("file_path", "")), *redirected]
        return any((name := PurePath(path).name) and name != "null" and name in self.saving for path in written)

    def _is_work(self, call: ToolCall) -> bool:
        """Whether the call is plainly work on the project, and no step in taking dictation."""
        if call.call in self.purposes or self._feeds(call):
            return False
        if call.name == "Bash":
            command = str(call.input.get("command", ""))
            return command.startswith("git ") or not _SCRATCH.search(command)
        if path := str(call.input.get("file_path", "")):
            inside = PurePath(self.cwd, path).is_relative_to(self.cwd)
            return inside and not re.search(r"diary|日[記记]", PurePath(path).name, re.IGNORECASE)
        return call.name in ("Grep", "Glob", "WebFetch", "WebSearch") or call.name.startswith("mcp__")

    def phrases(self) -> list[str]:
        """Returns the sentences that passed through our calls."""
        passed: list[str] = []
        for event in self.turn.events:
            if isinstance(event, ToolCall) and event.call in self.replaced_calls:
                if self.purposes.get(event.call) in _SAVES or self._feeds(event):
                    passed += texts({**event.input, "file_path": "", "description": ""})
            elif isinstance(event, ToolResult) and self.purposes.get(event.call, "setup") not in (*_UPKEEP, *_SAVES):
                passed.append(event.text)
        sentences = (sentence.strip(" -*#>\t") for text in passed for sentence in _SENTENCE.findall(text))
        long = (s for s in sentences if len(s.encode()) >= _SHORTEST_PHRASE and "episodic" not in s and "/" not in s)
        return list(dict.fromkeys(long))[:_MOST_PHRASES]

    def replaced(self, diary: list[str]) -> Turn:
        if not (self.replaced_calls or self.dictating or diary or any(map(_invocation, self.turn.events))):
            return self.turn
        passed, events, recalled = self.phrases(), [], False
        for number, event in enumerate(self.turn.events):
            if isinstance(event, ToolCall | ToolResult) and event.call in self.replaced_calls:
                event, recalled = self._reference(event), self.recalling
            elif isinstance(event, ToolCall | ToolResult | Place):
                event = _without(event, diary)
            elif match := _invocation(event):
                event = replace(event, text=f"{match[0]} {REFERENCE}")
            elif self._is_ours(event, number, recalled):
                event = replace(event, text=REFERENCE)
            else:
                event = _without(event, diary if isinstance(event, Prompt) and not self.saved else diary + passed)
            events.append(event)
        return Turn(self.turn.id, events)

    def _is_ours(self, event: Event, number: int, recalled: bool) -> bool:
        if isinstance(event, Prompt) and event.text.startswith("!") and self.purposes:
            return bool(_COMMAND.search(event.text[1:]))
        if isinstance(event, Notice) and "\n" not in event.text and not event.text.startswith(TITLE):
            return False
        return (self.dictating and number >= self.start) or (recalled and not isinstance(event, Prompt))

    def _reference(self, event: ToolCall | ToolResult) -> Event:
        """Replaces a call or its result. A call keeps just enough to be recognised when a snapshot is read."""
        if isinstance(event, ToolResult):
            return replace(event, text=REFERENCE)
        if not (use := self.purposes.get(event.call)) or event.name.startswith("mcp"):
            return replace(event, input={"description": REFERENCE})
        if use in ("recording", "search", "setup") and not _COMMAND.search(str(event.input.get("command", ""))):
            return replace(event, name="Skill", input={"skill": f"episodic-{use}"})
        return replace(event, name="Bash", input={"command": f"episodic {use}", "description": REFERENCE})


def _without(event: Event, phrases: list[str]) -> Event:
    def change(text: str) -> str:
        for phrase in phrases:
            text = text.replace(phrase, REFERENCE)
        return text

    return rewritten(event, change) if phrases else event
