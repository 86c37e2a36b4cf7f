"""Chooses a title that names a session's work, with no model."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lib import excerpts

COLUMNS = 80
_SPECIFIC = 3
"""A text with this many words of its own names some work."""
_PLAN_LABEL = re.compile(r"(?i)^(?:implementation )?plan *[—–-] +|(?: implementation)? plan$")
_ROUTINE_COMMIT = re.compile(r"(?i)merge\b|wip\b|fixup!|squash!|(?:initial|first|test) commit")
_SHARED_BRANCH = re.compile(r"(?i)main|master|trunk|head|dev|develop|development|staging|unknown|release.*|worktree-.*")
_OPENING = re.compile(
    r"(?i)^(?:(?:hi|hey|hello|ok|okay|(?:right )?now|so|also|and|however|yes|yeah|great|thanks|hmm?|please|pls|question"
    r"|help me|let'?s|(?:can|could|would|will) (?:you|we)|i(?: want| need| would like|'d like)(?: you)? to|i think"
    r"|(?:we )?need to|we should|i(?:'ve| have| just)* noticed(?: that)?|(?:first )?problem:)[,:!. -]+)+"
)
_NARRATIVE = re.compile(r"(?i)(?:i|it|we|this|that|they|when|what|why|if|does|is|while|looking|the comment)\b|\W")
_CLAUSE_END = re.compile(r", | [-—–] | \(| (?:and|but|because|which|so) |，")
_ROLE = re.compile(r"(?i)you(?: are|'re) an? |act as |あなたは|你是")
_CHANGE = re.compile(
    r"(?i)(?:I(?:'ve| have)? )?(?:successfully |now )?"
    r"((?:add|fix|remov|updat|implement|replac|refactor|creat|renam|chang|mov)ed .+?)[.:]?$"
)
_CLOSING = re.compile(
    r"(?i)(?:,? (?:please|for me)|(?<=して)(?:ください|下さい|ほしい(?:です)?|もらえますか？?))?[.:：。 -]*$"
)
_SHELL_PROMPT = re.compile(r"\s*(?:[$%❯➜] |\S+@\S+.*[$%#] )")
_PASTED = re.compile(r"\s*(?:[><{|⏺⎿]|\[[^\]]*\]\s*$|--- |at \S*[.(]|\S+:\d+:|Traceback)")
_URL = re.compile(r"https?://[^\s/]+\S*?((?:/[\w.-]+){0,2})/?(?:[?#]\S*)?(?=\s|$|[^\x00-\x7f])")
_FOLDERS = re.compile(r"(?<![\w/.-])[@~]?/?(?:[\w.-]+/){2,}(?=[\w.-])", re.ASCII)
_WORD = re.compile(r"[^\W\d_\u3040-\u9fff][^\W\u3040-\u9fff]{2,}|[\u30a0-\u30ff]{2,}|[\u4e00-\u9fff]{2}")
_GENERIC_WORDS = """about add address after again agent agents all also and any anything are back been before branch
    branches but can change changes check code comment comments commit commits conflict conflicts continue could
    current did does don done error errors failing feedback file files fix following for from get give got had has
    have help here how into invoke issue issues just last latest let like lint local look made main make maybe merge
    merged more multiple need new not now one open origin other our out parent please problem pull push quickly read
    rebase remember request resolve resolved respond review reviewer reviewing right run see should some something
    still sure take tell test tests that the them then there these they think this those try understand unit update
    use valid want was way what when where which why will with work working would wrong yes you your
    コミット プッシュ レビュー テスト ブランチ エラー コメント マージ 修正 確認 対応 変更 実行 実装 内容 作成
    提交 推送 测试 分支 错误 修复 检查 继续 一下 帮我 代码 修改 这个"""
_GENERIC = frozenset(_GENERIC_WORDS.split())


def _own_words(text: str) -> int:
    """Counts the words that could not be said of any work. Japanese and Chinese are counted without spaces."""
    return len(set(_WORD.findall(text.lower())) - _GENERIC)


def plan_name(heading: str) -> str:
    """Returns a plan's heading as a title, or "" if it is one such as "Context" that names no work."""
    name = _PLAN_LABEL.sub("", excerpts.words(heading[:300])).rstrip(" -:")
    return name if _own_words(name) and len(_WORD.findall(name)) > 1 else ""


def _sentences(request: str) -> Iterator[str]:
    """Yields what a request says first, without courtesies, pasted output, or the long parts of paths and links."""
    is_output = False
    for line in request[:1500].partition("```")[0].split("\n")[:20]:
        is_output = bool(_SHELL_PROMPT.match(line) or (is_output and line.strip()))
        if not (is_output or _PASTED.match(line)):
            line = _FOLDERS.sub("", _URL.sub(lambda url: url[1].replace("/", " ").strip(), line.strip(" #-•")))
            for sentence in excerpts.SENTENCE_END.split(excerpts.words(re.sub(r"^/[\w:-]+ [- ]*", "", line))):
                said = "" if _ROLE.match(sentence) else _OPENING.sub("", sentence)
                if said := _CLOSING.sub("", said.rstrip("?") if said != sentence else said):
                    yield said


def _specific(requests: Iterable[str]) -> str:
    said = (sentence for request in requests for sentence in _sentences(request))
    return next((one for one in said if _own_words(excerpts.shorten(one, COLUMNS)) >= _SPECIFIC), "")


def _change(conclusion: str) -> str:
    """Returns the conclusion's opening if it says what was changed."""
    opening = re.split(r"(?<=[.!:;]) ", excerpts.gist(conclusion, 300))[0]
    found = _CHANGE.match(_FOLDERS.sub("", opening))
    return found[1] if found and _own_words(found[1]) >= _SPECIFIC else ""


def _topic(branch: str) -> str:
    """Returns the words of a branch that was made for one piece of work."""
    name = re.sub(r"^\d{6,}-|-[0-9a-f]{6,}$", "", branch.rpartition("/")[2])
    said = re.sub(r"(?i)^([a-z]{2,5}) (\d+)\b", lambda m: f"{m[1].upper()}-{m[2]}", re.sub("[-_]+", " ", name))
    return (
        said
        if " " in said and len(said) < COLUMNS * 0.7 and _own_words(said) and not _SHARED_BRANCH.fullmatch(branch)
        else ""
    )


def _first_clauses(text: str) -> str:
    """Ends a text that is too long for a title after a clause, if one ends late enough to say something."""
    fitting = excerpts.shorten(text, COLUMNS)
    ends = [found.start() for found in _CLAUSE_END.finditer(fitting) if fitting[: found.start()].count("`") % 2 == 0]
    start = text[: ends[-1]] if ends and fitting != text else ""
    return start if excerpts.width(start) > COLUMNS * 0.6 and _own_words(start) > _SPECIFIC else text


def title(
    requests: Sequence[str],
    opening_plan: str,
    plans: Sequence[str],
    commits: Iterable[str],
    branch: str,
    conclusion: str,
) -> str:
    """Returns the first to name some work: an opening plan, a commit, the request, a later plan, the branch.

    Plans are given by name, and commits by subject. Failing those, a later request or the conclusion is used.
    """
    subjects = (one for one in commits if len(_WORD.findall(one)) >= _SPECIFIC and _own_words(one))
    subjects = (one for one in subjects if not _ROUTINE_COMMIT.match(one))
    first = next((one for request in requests for one in _sentences(request) if len(_WORD.findall(one)) > 1), "")
    topic, asked = _topic(branch), _specific(requests[:1])
    if not asked or _NARRATIVE.match(asked):  # a story may not come to the point in time
        asked = _change(conclusion) or (asked and ": ".join(filter(None, (topic, asked))))
    chosen = (
        opening_plan
        or next(subjects, "")
        or asked
        or next(iter(plans), "")
        or (topic and ": ".join(filter(None, (topic, first))))
        or (first if _own_words(first) else "")
        or _specific(requests[1:])
        or (first if len(first.split()) > 2 or not first.isascii() else "")
        or (
            _own_words(conclusion[:400]) >= _SPECIFIC and excerpts.SENTENCE_END.split(excerpts.gist(conclusion, 200))[0]
        )
        or excerpts.words(requests[0][:400] if requests else "")
    )
    chosen = _first_clauses(chosen)
    is_plain_word = re.match(r"[a-z']+(?: |$)", chosen)
    return excerpts.shorten(chosen[0].upper() + chosen[1:] if is_plain_word else chosen, COLUMNS)
