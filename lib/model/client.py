"""What the two command-line back ends share: finding the client, and getting past options that its version lacks."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from lib import programs
from lib.model.call import OWN_CALL_VARIABLE, Call, ModelFailure

_REJECTION = re.compile(
    r"unknown|unexpected argument|unrecogni[sz]ed|unsupported|invalid (?:type|value)|cannot use --", re.I
)


class Option(NamedTuple):
    words: tuple[str, ...]
    instead: "tuple[Option, ...] | None" = ()
    """What to pass if the client rejects this one. None: it keeps the call safe, so there is no call without it."""

    @property
    def name(self) -> str:
        """The flag, feature or setting by which an error would name this option."""
        return self.words[1].partition("=")[0] if self.words[0] in ("-c", "--disable") else self.words[0]


def optional(*words: str) -> Option:
    return Option(words)


def required(*words: str) -> Option:
    return Option(words, None)


class ClientProgram(NamedTuple):
    title: str
    name: str
    configured: str

    def program(self) -> Path:
        if found := programs.find(self.name, self.configured):
            return found
        where = f"at {self.configured} or in the usual places" if self.configured else "on PATH or in the usual places"
        cure = f"install it, set `{self.name}_binary`, or choose another `backend`"
        raise ModelFailure("setup", f"{self.title} (`{self.name}`) was not found {where}, so jobs wait; {cure}.")

    def status(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return programs.run([self.program(), *arguments], timeout=20, variables={OWN_CALL_VARIABLE: "1"})
        except (OSError, subprocess.TimeoutExpired):
            raise self._broken() from None

    def run(
        self,
        call: Call,
        options: Sequence[Option],
        prompt: Callable[[Sequence[Option]], str],
        folder: Path,
        variables: Mapping[str, str],
    ) -> subprocess.CompletedProcess[str]:
        """Runs the client, and runs it again without each option that it rejects.

        A client rejects an option before it asks the model anything, so trying again without it is free.
        """
        program, started = self.program(), time.monotonic()
        while True:
            text = prompt(options)
            try:
                done = programs.run(
                    [program, *(word for option in options for word in option.words)],
                    text,
                    timeout=call.timeout and call.timeout - (time.monotonic() - started),
                    cwd=folder,
                    variables={**variables, OWN_CALL_VARIABLE: "1"},
                )
            except subprocess.TimeoutExpired:
                raise call.timed_out(self.title) from None
            except OSError:
                raise self._broken() from None
            if done.returncode in (126, 127):  # the script is there, but not its interpreter
                raise self._broken()
            done.stderr = _complaint(done.stderr, text)
            if not done.returncode or done.stdout.strip() or not (rejected := _rejected(options, done.stderr)):
                return done
            options = [
                kept for option in options for kept in (self._instead(option) if option in rejected else [option])
            ]

    def _instead(self, option: Option) -> Sequence[Option]:
        if option.instead is None:
            cure = f"update {self.title} and episodic, or choose another `backend`"
            raise ModelFailure("setup", f"This {self.title} rejects `{option.name}`, which we need; {cure}.")
        return option.instead

    def _broken(self) -> ModelFailure:
        cure = "install it again, with Node.js if it came from npm"
        return ModelFailure("setup", f"{self.title} at {self.program()} does not start; {cure}.")


def json_object(text: str) -> dict[str, Any]:
    """Parses a JSON object. Returns an empty one for anything else, such as a warning among the events."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _complaint(stderr: str, prompt: str) -> str:
    """Returns standard error without warnings, advice, a backtrace or an echo of the prompt."""
    lines = re.split(r"(?m)^\s*(?:Stack backtrace|Usage|tip):|\(Did you mean", stderr)[0].splitlines()
    echo = set(prompt.splitlines())
    lines = [line for line in lines if line not in echo and not line.lower().startswith("warning")]
    first = next((at for at, line in enumerate(lines) if line.lower().startswith("error")), max(0, len(lines) - 3))
    return "\n".join(lines[first:]).strip()


def _rejected(options: Sequence[Option], complaint: str) -> list[Option]:
    """Returns the options that an error rejects.

    It may name the option, its key's table, or a flag that several use.
    """
    if not _REJECTION.search(complaint):
        return []
    words = {word.rstrip(".") for word in re.findall(r"[\w-][\w.*-]*", complaint)}  # `*` stands for a name
    return (
        [option for option in options if any(fnmatchcase(option.name, word) for word in words)]
        or [option for option in options if f"features.{option.name}" in words]
        or [option for option in options if any(option.name.startswith(f"{table}.") for table in words)]
        or [option for option in options if f"'{option.words[0]}'" in complaint]
    )
