"""A session's Markdown: a report assembled from its segments, or a digest from its outline alone."""

import itertools
from collections.abc import Iterable
from datetime import tzinfo
from typing import NamedTuple

from lib import clock
from lib.markdown import code, inline
from lib.segments import Decision, Segment
from lib.store_settings import Language
from lib.text import clip, one_line
from session.outline import Outline
from session.summarizer import open_threads

MOST_LINES = 40
"""In a list that code fills. What a model wrote is never cut."""


class Words(NamedTuple):
    overview: str
    done: str
    decisions: str
    threads: str
    files: str
    notes: str
    reason: str
    evidence: str
    changed: str
    read: str
    commit: str
    request: str
    outcome: str
    ran: str
    failed: str
    more: str
    digest: str
    shortened: str


WORDS: dict[Language, Words] = {
    "en": Words(
        *("Overview", "What was done", "Decisions", "Open threads", "Files", "Notes", "Reason", "Evidence"),
        *("changed", "read", "Commit", "Asked", "Last reply", "Ran", "failed", "… and {} more"),
        digest="This is a digest, put together by code from the transcript. No model has summarized it.",
        shortened="This session was too long to read whole, so parts were left out of the summary."
        " `episodic extract` reaches them.",
    ),
    "ja": Words(
        *(
            "概要",
            "やったこと",
            "判断・決定事項",
            "残課題・次アクション",
            "変更・参照した主なファイル",
            "備考",
            "理由",
            "根拠",
        ),
        *("変更", "参照", "コミット", "依頼", "最後の応答", "実行", "失敗", "… ほか {} 件"),
        digest="これは会話記録からプログラムが抜き出したダイジェストで、モデルによる要約ではありません。",
        shortened="セッションが長いため、一部を省いて要約しました。省いた部分は `episodic extract` で読めます。",
    ),
    "zh": Words(
        *("概要", "完成的工作", "判断与决定", "遗留问题与后续行动", "修改或参考的主要文件", "备注", "理由", "依据"),
        *("修改", "参考", "提交", "请求", "最后的回复", "执行", "失败", "… 另有 {} 项"),
        digest="这是程序从会话记录中摘录的简报，未经模型总结。",
        shortened="会话过长，总结时省略了部分内容。可用 `episodic extract` 查看。",
    ),
}


class Text(NamedTuple):
    title: str
    body: str


def _document(title: str, sections: dict[str, list[str]]) -> Text:
    title = clip(one_line(title), 80)
    parts = [f"## {heading}\n\n" + "\n".join(lines).strip() for heading, lines in sections.items() if lines]
    return Text(title, "\n\n".join([f"# {inline(title)}", *parts]) + "\n")


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {line}" for line in dict.fromkeys(map(inline, texts)) if line]


def _some(lines: list[str], words: Words) -> list[str]:
    """The first and the last, where there are too many."""
    if len(lines) <= MOST_LINES:
        return lines
    half = MOST_LINES // 2
    return [*lines[:half], f"- {words.more.format(len(lines) - MOST_LINES)}", *lines[-half:]]


def _files(outline: Outline, notes: dict[str, str], words: Words) -> list[str]:
    roles = dict.fromkeys(outline.changed, words.changed)
    roles |= {path: words.read for path in outline.read if path not in roles and (path in notes or not notes)}
    return _some([f"- {code(path)} — {inline(notes.get(path, '')) or role}" for path, role in roles.items()], words)


def _commits(outline: Outline, words: Words) -> list[str]:
    return _some(
        [f"- {words.commit} {code(sha)}: {inline(subject)}" for sha, subject in outline.commits.items()], words
    )


def _decision(decision: Decision, words: Words) -> str:
    details = ((words.reason, decision.reason), (words.evidence, decision.evidence))
    return "\n".join([f"- {inline(decision.what)}", *(f"  - **{k}**: {inline(v)}" for k, v in details if v.strip())])


def _done(segments: list[Segment], zone: tzinfo) -> list[str]:
    days = [(day, list(group)) for day, group in itertools.groupby(segments, lambda s: clock.day(s.start, zone))]
    lines = []
    for day, group in days:
        bullets = _bullets(text for segment in group for text in segment.summary.done)
        lines += [f"\n### {day}\n", *bullets] if len(days) > 1 and bullets else bullets
    return lines


def report(outline: Outline, segments: list[Segment], language: Language, zone: tzinfo) -> Text:
    words, summaries = WORDS[language], [segment.summary for segment in segments]
    notes = {outline.relative(file.path.strip("` ")): file.note for summary in summaries for file in summary.files}
    decisions = [decision for summary in summaries for decision in summary.decisions if decision.what.strip()]
    remarks = _bullets(note for summary in summaries for note in summary.notes) + _commits(outline, words)
    return _document(
        summaries[-1].title,
        {
            words.overview: [inline(summaries[-1].overview)],
            words.done: _done(segments, zone) or _requests(outline, words),
            words.decisions: list(dict.fromkeys(_decision(decision, words) for decision in decisions)),
            words.threads: _bullets(open_threads(segments).values()),
            words.files: _files(outline, notes, words),
            words.notes: remarks + [f"- {words.shortened}"] * any(segment.shortened for segment in segments),
        },
    )


def _requests(outline: Outline, words: Words) -> list[str]:
    replies = {at: f" → {inline(clip(reply, 160))}" for at, reply in outline.replies.items()}
    asked = [f"- {words.request}: {inline(text)}{replies.get(at, '')}" for at, text in enumerate(outline.requests)]
    return _some(asked, words)


def digest(outline: Outline, language: Language) -> Text:
    words = WORDS[language]
    first = (outline.in_own_words or outline.requests)[0]
    overview = [f"{words.request}: {inline(first)}"]
    if outline.replies:
        overview.append(f"\n{words.outcome}: {inline(outline.replies[max(outline.replies)])}")
    commands = [
        f"- {words.ran} {code(command)}" + (f" — {words.failed}: {code(error)}" if error else "")
        for command, error in outline.commands.items()
        if command
    ]
    return _document(
        clip(first, 60),
        {
            words.overview: overview,
            words.done: _requests(outline, words) + _some(commands, words),
            words.files: _files(outline, {}, words),
            words.notes: [*_commits(outline, words), f"- {words.digest}"],
        },
    )
