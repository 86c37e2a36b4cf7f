"""Counts a session's messages and tool calls, and says when and where it ran."""

import time
from collections import Counter
from typing import Any

from lib.streams import print_json
from session.events import Event, Place, Prompt, ToolCall, Transcript


def local_time(moment: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(pattern, time.localtime(moment))


def record_of(event: Event) -> str:
    return event.id.rstrip("+")


def meta(transcript: Transcript) -> dict[str, Any]:
    tools: Counter[str] = Counter()
    place, first, last = None, float("inf"), 0.0
    messages = prompts = 0
    for event in transcript.events():
        if isinstance(event, Place):
            place = place or event
            continue
        if event.at < first:
            first = event.at
        if event.at > last:
            last = event.at
        messages += event.id[-1] != "+"
        if isinstance(event, ToolCall):
            tools[event.name] += 1
        elif isinstance(event, Prompt):
            prompts += 1
    return {
        "session_id": transcript.session,
        "started_at": local_time(first) if messages else "",
        "ended_at": local_time(last) if messages else "",
        "cwd": place.cwd if place else "",
        "git_branch": place.branch if place else "",
        "total_messages": messages,
        "user_messages": prompts,
        "tool_counts": dict(tools.most_common()),
    }


def print_meta(about: dict[str, Any], form: str) -> None:
    if form == "json":
        print_json(about)
        return
    lines = {
        "session_id": about["session_id"],
        "period": f"{about['started_at']} - {about['ended_at']}",
        "cwd": about["cwd"],
        "git_branch": about["git_branch"],
        "messages": f"{about['total_messages']} (user: {about['user_messages']})",
        "tool_counts": ", ".join(f"{name}={count}" for name, count in about["tool_counts"].items()),
    }
    print("\n".join(f"{label:<11} : {value}" for label, value in lines.items()))
