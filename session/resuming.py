"""The clients' own commands for going back into a session."""

import os
import shlex

from lib.formats.episode import Episode

_COMMANDS = {
    "claude": ("claude", "--resume"),
    "codex": ("codex", "resume"),
    "opencode": ("opencode", "--session"),
    "pi": ("pi", "--session"),
    "qwen": ("qwen", "--resume"),
    "kimi": ("kimi", "--session"),
}


def command(episode: Episode) -> str:
    """Returns the shell command that resumes a session, or "" unless its client has the transcript on this machine."""
    program = _COMMANDS.get(episode.text("agent") or "claude")
    session, cwd = episode.text("session_id"), episode.text("cwd")
    transcript = os.path.expanduser(episode.text("source_jsonl"))
    if episode.kind != "session" or not program or not session[:1].isalnum() or not os.path.isfile(transcript):
        return ""
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):  # Claude Code looks for a session under its folder's name
        return shlex.join([*program, session]) if program[0] == "codex" else ""
    return f"cd {shlex.quote(cwd)} && {shlex.join([*program, session])}"
