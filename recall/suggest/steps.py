"""A command line, a window or a page as a step: what stays the same when it is done again with other arguments."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from lib.text import clip, one_line, split_list
from recording.activity import apps

MAX_EXAMPLE = 400
_MAX_LINE = 8000
_HERE_DOCUMENT = re.compile(r"""<<-? ?(['"]?)(\w+)\1([^\n]*)\n.*?(?:^\s*\2$|\Z)""", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(
    r"""&&|\|\||(?<!\S)#[^\n]*|((?:'[^']*'|"(?:\\.|[^"\\])*"|\$\([^()]*\)|\\.|(?!&&|\|\|| #)[^;\n])+)""", re.S
)
_WRAPPER = re.compile(
    r"(?:(?:\w+=\S*|sudo|env|time|nice|nohup|exec|if|then|else|elif|do|!|\{|timeout \S+|npx|uvx|bunx|python[\d.]* -m"
    r"|(?:uv|poetry|pipenv|pdm|pipx) run|(?:bundle|pnpm) exec)(?: --?[\w-]+)* )*"
)
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|(?:ba|z)?sh|tsx|ts-node")
_WORD = re.compile(r"[a-z][a-z:_-]*(?:\d[a-z:_-]+)?")
_TWO_WORDS = re.compile(
    r"gh|glab|aws|az|gcloud|\w+ (?:compose|buildx|rollout|repo|submodule|worktree|flake)"
    r"|(?:p?npm|yarn|bun|mise|turbo) run|deno task"
)
_NO_WORDS = re.compile(
    r"ssh|scp|rsync|curl|wget|tar|zip|unzip|gzip|gunzip|psql|mysql|mysqldump|sqlite3|pg_\w+|createdb|dropdb|ping|dig"
    r"|(?!manage\.py)\S+\.\w+"
)
_OPTIONS_WITH_VALUES = ("-C", "-c", "-n", "-f", "-p", "--namespace", "--context", "--profile", "--prefix", "--filter")


class Step(NamedTuple):
    name: str
    example: str
    """As it was typed or seen."""
    routine: bool = False


@cache
def _everyday(name: str) -> frozenset[str]:
    return frozenset(split_list(tomllib.loads(Path(__file__).with_name("everyday.toml").read_text("utf-8"))[name]))


def _is_among(words: list[str], name: str) -> bool:
    return any(" ".join(words[:length]) in _everyday(name) for length in (1, 2, 3))


def of_command_line(line: str) -> Iterator[Step]:
    """Yields a step for each command that `&&`, `||`, `;` or a line sets apart. A pipeline gives one step."""
    for text in _COMMAND.findall(_HERE_DOCUMENT.sub(r"<<…\3", line[:_MAX_LINE]).replace("\\\n", " ")):
        if step := _of_pipeline(one_line(text)):
            yield step


@lru_cache(4096)
def _of_pipeline(text: str) -> Step | None:
    if text.count("(") != text.count(")"):  # a subshell's first or last command
        text = text.strip("() ")
    lexer = shlex.shlex(text, posix=True, punctuation_chars="|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        line = " ".join(word.replace(" ", "\0") or "\0" for word in lexer if word not in ("(", ")"))
    except ValueError:  # a quotation that was clipped when the session was recorded
        line = text
    for stage in line.split(" | "):
        words = _name(stage)
        if words and not _is_among(words, "trivia"):
            return Step(" ".join(words), clip(text, MAX_EXAMPLE), _is_routine(words))
    return None


def _name(command: str) -> list[str]:
    """The program and its subcommands. Empty for inline code, and for asking a program about itself."""
    words = _WRAPPER.sub("", command + " ", count=1).split()
    if not words or {"--help", "--version"} & set(words):
        return []
    if _INTERPRETER.fullmatch(words[0].rpartition("/")[2]):
        words = words[2:] if words[1:2] == ["-m"] else words[1:]
        if {"-c", "-e", "-lc", "-"} & set(words[:2]):
            return []
        words = [word for word in words if not word.startswith("-")]
    if not words or not re.fullmatch(r"\w[\w.+-]*", program := words[0].rpartition("/")[2]):
        return []
    if request := _request(program, words[1:]):
        return request
    name, rest = ["pip" if program == "pip3" else program], words[1:]
    while rest and len(name) < (0 if _NO_WORDS.fullmatch(program) else 3 if _takes_two(name) else 2):
        word, *rest = rest
        if word in _OPTIONS_WITH_VALUES:
            rest = rest[1:]
        elif _WORD.fullmatch(word):
            name.append(word)
        elif not word.startswith("-"):
            break
    return name[:1] if name[0] in _everyday("routine") else name


def _request(program: str, arguments: list[str]) -> list[str]:
    """Names a request to a code host by what it asks for, as in `gh api pulls/comments`. Empty for anything else."""
    if program not in ("gh", "glab"):
        return []
    if arguments[1:2] == ["view"] and any(re.search(r"\b(comments|reviews)\b|^-c$", word) for word in arguments):
        return [program, arguments[0], "view --comments"]
    if arguments[:1] != ["api"]:
        return []
    path = next((word for word in arguments if "/" in word and "\0" not in word), "")
    resource = re.sub(r"^/?(?:repos/(?:\$[^/]+|[^/]+/[^/]+)|projects/[^/]+)/(?=[a-z])|\?.*", "", path)
    words = [word for word in resource.split("/") if re.fullmatch("[a-z_-]+", word)][:3]
    return [program, "api", "/".join(words)] if words else []


def _takes_two(name: list[str]) -> bool:
    return bool(_TWO_WORDS.fullmatch(name[0]) or _TWO_WORDS.fullmatch(" ".join(name[:2])))


def _is_routine(words: list[str]) -> bool:
    if words[0] in _everyday("builders"):
        return len(words) == 1 or words[-1].partition(":")[0] in _everyday("routine_tasks")
    return _is_among(words, "routine")


def of_document(app: str, title: str, url: str) -> Step | None:
    """Returns the step for a page, named by its site and two words of its path, or for a window, by its app."""
    parts = urlsplit(url)
    if not parts.hostname:
        is_trivia = apps.is_browser(app) or apps.key(app).removeprefix("jetbrains") in _everyday("apps")
        return None if is_trivia else Step(app, f"{title} ({app})" if title else app)
    if (host := parts.netloc.lower().removeprefix("www.")) in _everyday("sites"):
        return None
    words = [word for word in unquote(parts.path).split("/") if re.fullmatch(r"[^\W\d][^\d]{1,30}", word)]
    return Step("/".join([host, *words[:2]]), f"{title} {url}".strip())
