"""What a query asks for: its subject, and the time, kind of episode and people that it names."""

import re
from typing import NamedTuple

from lib import words
from lib.dates import phrases
from lib.dates.buckets import Period
from lib.memory import Memory
from lib.text import clean
from recall.search import names, terms, weights
from recall.search.terms import Term

_MOST_PERIODS = 100
_SEEN_BEFORE = re.compile(r"(?i)^have (?:we|I) (?:ever )?seen (?:this error before[?:]\s+(?=\S))?")
_NOW = (
    r"(?i)(?<![\w./-])(?:still|now|currently|latest|nowadays|these days|any ?more)(?![\w(/-]|\.\w)"
    r"|今(?=[はのもど何、])|現在|最新(?=[のは的])|现在|目前|まだ|지금|현재"
)
_OUTCOME = (
    r"(?i)\bwe (?:agreed?|decided?|settled?|end(?:ed)? up)\b|\b(?:in the end|eventually)\b|結局|最終的|合意|最终|결국"
)
_WHY = r"(?i)\bwhy\b|なぜ|どうして|理由|[为為]什|왜"
_WORK = r"(?i)\bwork(?:ed|ing)?\b|(?:作業|仕事)(?=[をはし])"
_HAPPENED = _WORK + r"|\bhappen(?:ed)?\b|我们?|[做干]了?|뭐|했\w*"
_WHO = r"[誰谁]|是|何者|누구\w*"
_HONORIFIC = r"(?<=[^\sぁ-ん皆沢])さん|(?<=\w)-san\b"

# A kind is meant only where its word ends a phrase: "the article about tea", but not "session cookie" or 記事一覧.
_ENDS = r"(?=\s*(?:$|[?,]|(?:about|on|with|where|when|in|from|of|that|did|was|say|said|says|I|we|last|yesterday)\b))"
_ENDS_UNSPACED = r"(?=$|[\s?、。,ぁ-ん]|[里中上是的에을를은는])"
_KINDS = {
    "web": (r"articles?|blog posts?|web ?pages?|pages?(?= I (?:read|saved))", "記事|(?<=読んだ)ページ|文章|网页|기사"),
    "minutes": (
        r"meetings?(?: notes| minutes)?|(?<=the )minutes",
        "会議|議事録|打ち?合わ?せ|ミーティング|会议|회의록?",
    ),
    "diary": (r"diary(?: entry| entries)?|journal entry|(?<=my )journal", "日記|日记|일기"),
    "session": (r"sessions?(?= (?:where|when|about|in which|did|I|we)\b)", "(?<=[ただ])セッション|(?<=的)会话"),
}
_KEEPING = r"(?i)\b(?:read|saved?|write|wrote|entry)\b|読んだ|書いた|保存した|について|关于"


class Query(NamedTuple):
    text: str
    terms: list[Term]
    periods: list[Period]
    kinds: list[str]
    """Of episode, as in "that article" or 先週の会議."""
    is_only_a_date: bool
    """It asks what happened then, and nothing more."""
    wants_latest: bool
    """It asks how things stand now, or how they came out."""
    pages: list[int]
    """The documents about the person or organisation, if it only asks who that is."""
    synonyms: list[Term]
    pasted: dict[str, float]
    """FTS5 phrases for its lines and quotations, which may be found word for word, with their shares of it."""
    asks_why: bool


def parse(memory: Memory, text: str) -> Query:
    text = words.normal(_SEEN_BEFORE.sub("", clean(text)))
    text = re.sub(_HONORIFIC, " ", text)
    periods, undated = phrases.find(text, memory.zone)
    filler = _HAPPENED if periods else _NOW
    undated = re.sub(filler, " ", undated)
    kinds, subject = _kinds(undated)
    found = terms.of(subject)
    has_subject = _can_match(found)
    # A kind's word or a date may also be written in the text that is sought.
    if kinds:
        found += _further(found, undated, weights.KIND_WORD)
    if periods:
        weight = weights.DATE_WORD_WITH_YEAR if re.search(r"\d{4}", text) else weights.DATE_WORD
        found += _further(found, re.sub(filler, " ", text), weight)
    elif not _can_match(found):
        found = terms.of(text, function_words=True)
    if periods and not has_subject and not kinds and re.search(_WORK, text):
        kinds = ["session", "minutes"]
    named = names.find(memory, text)
    asks_who = named and not _can_match(terms.of(re.sub(_WHO, " ", names.without(text, named))))
    return Query(
        text=text,
        terms=terms.with_aliases(found, {text[name.start : name.end]: name.aliases for name in named}),
        periods=list(dict.fromkeys(periods))[:_MOST_PERIODS],
        kinds=kinds,
        is_only_a_date=bool(periods) and not has_subject,
        wants_latest=not periods and _wants_latest(text),
        pages=[page for name in named for page in name.pages] if asks_who else [],
        synonyms=terms.of_synonyms(subject),
        pasted=terms.of_pasted(text),
        asks_why=bool(re.search(_WHY, text)),
    )


def _kinds(text: str) -> tuple[list[str], str]:
    """The kinds that it names, and the text without the words that only lead to them."""
    kinds = []
    for kind, (spaced, unspaced) in _KINDS.items():
        pattern = rf"(?i)(?<![\w./-])(?:{spaced}){_ENDS}" + (
            "" if text.isascii() else f"|(?:{unspaced}){_ENDS_UNSPACED}"
        )
        text, count = re.subn(pattern, " ", text)
        if count:
            kinds.append(kind)
    return kinds, re.sub(_KEEPING, " ", text) if kinds else text


def _wants_latest(text: str) -> bool:
    """Whether the query asks for the present state. One that asks why does not: reasons are with the decision."""
    return bool(re.search(_NOW, text) or (re.search(_OUTCOME, text) and not re.search(_WHY, text)))


def _can_match(found: list[Term]) -> bool:
    return any(term.selects for term in found)


def _further(found: list[Term], text: str, weight: float) -> list[Term]:
    """The terms of `text` that are not among those found, made lighter."""
    taken = {term.match for term in found}
    return [
        term._replace(weight=term.weight * weight, is_subject=False)
        for term in terms.of(text)
        if term.match not in taken
    ]
