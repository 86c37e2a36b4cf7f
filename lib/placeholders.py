"""Recognizes what a model or a transcriber writes where it has nothing, or nobody, to name."""

import re
import unicodedata

_LONGEST = 60
_NOTHING = re.compile(
    r"(?:there(?:are|is|were))?(?:none|nothing|na|nil|null|tbd|unknown|empty|not(?:applicable|specified|mentioned)"
    r"|no(?:open|outstanding|pending|remaining|further|unresolved)?"
    r"(?:threads?|items?|issues?|questions?|tasks?|work|actions?|actionitems?|followups?|todos?|decisions?)?)"
    r"(?:is|was|were)?(?:left|open|outstanding|pending|remains?|remaining|identified|noted|mentioned|recorded|made)*"
    r"(?:yet|sofar|atthistime|fornow|(?:in|for|from)this(?:session|meeting|segment))?"
    r"|(?:未解決の?|残)?(?:課題|事項|タスク|作業)?は?(?:特に|とくに|該当)?(?:なし|無し|ナシ|ない|ありません)(?:です)?|未定|不明"
    r"|[暂暫]?(?:[无無]|没有|沒有)(?:待办|遗留|未解决)?的?(?:事项|问题|任务)?|不适用|不適用|待定|未知|"
)
_SPEAKER = re.compile(
    r"(?:unknown|unidentified|unnamed|不明な?|未知)?"
    r"(?:speaker|spk|participant|attendee|guest|話者|話し手|発言者|発話者|スピーカー|参加者|ゲスト"
    r"|说话人|说话者|发言人|发言者|讲话人|讲话者|参会人|参会者|說話者|說話人|發言人|發言者)"
    r"(?:\d+|[a-z]|[一二三四五六七八九十]+)?(?:さん)?"
)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def is_placeholder(text: str) -> bool:
    """Whether text only says that there is nothing, as "None", "N/A", "特になし" or "-" do."""
    return len(text) <= _LONGEST and bool(_NOTHING.fullmatch(_letters(text)))


def is_unnamed_speaker(name: str) -> bool:
    """Whether a name is a transcriber's label, such as "Speaker 1", "SPEAKER_00" or "話者A"."""
    return bool(_SPEAKER.fullmatch(_letters(name)))


def without_placeholders(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(text for text in texts if not is_placeholder(text) and not is_unnamed_speaker(text))
